/* The `anneal` on the PATH. Loading the HTTP and database libraries takes several times as long as symbolizing an
 * address, so this small program runs the commands that need no server, and hands all else to cli/main.c, installed
 * under libexec. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/symbolize.h"

static bool needs_whole_program(char **arguments)
{
    static const char *const prefixes[] = {"--build-id", "--server", "--token-file", "--help", "-h", "-?"};
    for (; *arguments; arguments++) {
        for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
            if (g_str_has_prefix(*arguments, prefixes[i]))
                return true;
        }
    }
    return false;
}

/* Returns only on failure. */
static void run_whole_program(char **argv, GError **error)
{
    g_set_prgname("anneal");
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return;
    g_autofree char *directory = g_path_get_dirname(self);
    g_autofree char *built = g_build_filename(directory, ANNEAL_WHOLE_BUILT, NULL);
    g_autofree char *installed = g_canonicalize_filename(ANNEAL_WHOLE_INSTALLED, directory);
    execv(built, argv);
    execv(installed, argv);
    error_set(error, ANNEAL_ERROR_FAILED,
              "install with `cmake --install build`, or link to build/anneal; a copy cannot work", "cannot run %s: %s",
              installed, g_strerror(errno));
}

/* argv[0] is "symbolize", or the name of the tool that a link to this program stands in for. */
static void symbolize(int argc, char **argv, GError **error)
{
    if (needs_whole_program(argv)) {
        g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
        g_strv_builder_add_many(builder, "anneal", "symbolize", strstr(argv[0], "addr2line") ? "--addr2line" : NULL,
                                NULL);
        g_strv_builder_addv(builder, (const char **)argv + 1);
        g_auto(GStrv) words = g_strv_builder_end(builder);
        run_whole_program(words, error);
        return;
    }
    g_set_prgname("anneal symbolize");
    g_auto(SymbolizeOptions) options = {0};
    if (symbolize_parse(&options, NULL, argc, argv, error))
        symbolize_locally(&options, error);
}

static void convert(int argc, char **argv, GError **error)
{
    g_set_prgname("anneal convert");
    if (cmd_convert(argc, argv, error) && (fflush(stdout) != 0 || ferror(stdout)))
        error_set(error, ANNEAL_ERROR_FAILED, NULL, "could not write the output");
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    g_autoptr(GError) error = NULL;
    char *slash = strrchr(argv[0], '/');
    char *name = slash ? slash + 1 : argv[0];
    if (strstr(name, "addr2line") || strstr(name, "llvm-symbolizer")) {
        argv[0] = name;
        symbolize(argc, argv, &error);
    } else if (argc > 1 && strcmp(argv[1], "symbolize") == 0) {
        symbolize(argc - 1, argv + 1, &error);
    } else if (argc > 1 && strcmp(argv[1], "convert") == 0) {
        convert(argc - 1, argv + 1, &error);
    } else {
        run_whole_program(argv, &error);
    }
    return error ? error_report(error) : 0;
}
