#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "base/spelling.h"
#include "cli/commands.h"
#include "symbolizer/debuginfod.h"

static const struct {
    const char *name, *summary;
    CommandFunc *run;
} commands[] = {
    {"server", "Run the server", cmd_server},
    {"queue", "Show the background jobs, and those that keep failing", cmd_queue},
    {"backup", "Copy a server's data, even while it runs", cmd_backup},
    {"restore", "Make a server's data from a backup", cmd_restore},
    {"move", "Move a server's data to a shared PostgreSQL and S3 bucket", cmd_move},
    {"token", "Create, list and revoke tokens", cmd_token},
    {"owner", "List the owners, or grant one services", cmd_owner},
    {"audit", "Show who changed names, pins and tokens", cmd_audit},
    {"register", "Add builds to a name, with their debug info", cmd_register},
    {"pull", "Fetch a profile for a build", cmd_pull},
    {"status", "Show what arrived, what was dropped, and what to do next", cmd_status},
    {"versions", "List a name's profile versions, or compare two", cmd_versions},
    {"pin", "Serve an earlier version", cmd_pin},
    {"unpin", "Serve the latest version again", cmd_unpin},
    {"exclude", "Leave a build, host or period out of later versions", cmd_exclude},
    {"unregister", "Take builds out of a name", cmd_unregister},
    {"gains", "Show what each release gained, or where to use PGO next", cmd_gains},
    {"report", "Add a build's benchmark results", cmd_report},
    {"work", "Say how a service's work is counted in production", cmd_work},
    {"stacks", "Fetch call stacks: folded, for pprof or as a flame graph", cmd_stacks},
    {"profile", "Have the samplers profile services or hosts now", cmd_profile},
    {"hosts", "List the hosts that run a sampler", cmd_hosts},
    {"import", "Upload recordings, such as perf.data", cmd_import},
    {"convert", "Make a profile from a recording, with no server", cmd_convert},
    {"symbolize", "Print the functions, files and lines of addresses", cmd_symbolize},
    /* Those with no summary are not for users. */
    {DEBUGINFOD_CHILD_COMMAND, NULL, debuginfod_child_main},
    {NULL, NULL, NULL},
};

static void print_usage(FILE *out)
{
    fputs("Usage: anneal COMMAND [OPTION...]\n\nTurns what production runs into faster builds.\n\n", out);
    for (size_t i = 0; commands[i].name; i++)
        if (commands[i].summary)
            fprintf(out, "  %-11s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`anneal COMMAND --help` lists a command's options and gives an example.\n\n"
          "Example:\n"
          "  anneal register search build/search\n"
          "  anneal-sampler -- build/search\n"
          "  anneal pull search -o search.prof\n",
          out);
}

static bool refuse_command(const char *word, GError **error)
{
    if (word[0] == '-')
        return error_fail(error, ANNEAL_ERROR_USAGE, "`anneal --help` lists the commands",
                          "a command must come before '%s'", word);
    const char *names[G_N_ELEMENTS(commands)] = {0};
    for (size_t i = 0; commands[i].summary; i++)
        names[i] = commands[i].name;
    g_autofree char *remedy = spelling_suggest(word, names, "`anneal --help` lists the commands");
    return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "there is no command '%s'", word);
}

static bool run(int argc, char **argv, GError **error)
{
    if (strcmp(argv[0], "--version") == 0 || strcmp(argv[0], "version") == 0) {
        puts("anneal " ANNEAL_VERSION);
        return true;
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[0])) {
        if (argc == 1 || argv[1][0] == '-') {
            print_usage(stdout);
            return true;
        }
        /* `anneal help token list` is `anneal token list --help`. */
        memmove(argv, argv + 1, (argc - 1) * sizeof *argv);
        argv[argc - 1] = "--help";
    }
    for (size_t i = 0; commands[i].name; i++) {
        if (strcmp(argv[0], commands[i].name) == 0) {
            g_autofree char *name = g_strconcat("anneal ", argv[0], NULL);
            g_set_prgname(name);
            return commands[i].run(argc, argv, error);
        }
    }
    return refuse_command(argv[0], error);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    if (argc < 2) {
        print_usage(stderr);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    if (run(argc - 1, argv + 1, &error) && (fflush(stdout) != 0 || ferror(stdout)))
        error_set(&error, ANNEAL_ERROR_FAILED, NULL, "could not write the output");
    return error ? error_report(error) : 0;
}
