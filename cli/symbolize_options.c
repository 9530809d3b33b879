#include <string.h>

#include "cli/options.h"
#include "cli/symbolize.h"

static const CommandHelp help = {
    .arguments = "[ADDRESS...]",
    .summary = "Prints the function, file and line of ELF addresses, with inlined calls, as llvm-symbolizer does.\n"
               "With no ADDRESS it reads one a line from standard input; a line may name its file first.",
    .example = "echo 0x1139 | anneal symbolize --binary ./server",
    .max_arguments = G_MAXINT,
};

/* Other spellings that llvm-symbolizer and addr2line take, and that programs which run them use. */
static const char *respell(const char *argument)
{
    static const char *const spellings[][2] = {
        {"demangle=true", "--demangle"},
        {"demangle=false", "--no-demangle"},
        {"demangle=auto", "--demangle"},
        {"demangle", "--demangle"},
        {"inlining", "--inlines"},
        {"inlining=true", "--inlines"},
        {"inlining=false", "--no-inlines"},
        {"inlines", "--inlines"},
        {"inlines=true", "--inlines"},
        {"inlines=false", "--no-inlines"},
        {"functions=linkage", "--functions"},
        {"functions=none", "--no-functions"},
        {"print-address", "--addresses"},
        {"json", "--output-style=JSON"},
    };
    for (size_t i = 0; argument[0] == '-' && i < G_N_ELEMENTS(spellings); i++) {
        if (strcmp(argument + (argument[1] == '-' ? 2 : 1), spellings[i][0]) == 0)
            return spellings[i][1];
    }
    return argument;
}

enum { UNSET = -1 };

typedef struct {
    gboolean functions, inlines, demangle; /* their defaults depend on the style */
    gboolean addresses, basenames, pretty, addr2line;
    char *style, *ignored;
} Flags;

static void flags_clear(Flags *flags)
{
    g_free(flags->style);
    g_free(flags->ignored);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_clear)

static bool parse_flags(SymbolizeOptions *options, Flags *flags, GOptionGroup *group, int *argc, char ***argv,
                        GError **error)
{
    const GOptionArg none = G_OPTION_ARG_NONE, path = G_OPTION_ARG_FILENAME, text = G_OPTION_ARG_STRING;
    const int hidden = G_OPTION_FLAG_HIDDEN, reverse = G_OPTION_FLAG_REVERSE;
    const GOptionEntry entries[] = {
        {"binary", 'e', 0, path, &options->binary, "The program, library or debug file (also --obj, --exe)", "FILE"},
        {"obj", 0, hidden, path, &options->binary, NULL, NULL},
        {"exe", 0, hidden, path, &options->binary, NULL, NULL},
        {"debug", 0, 0, path, &options->debug, "Its debug file, if that is not where gdb would look", "FILE"},
        {"output-style", 0, 0, text, &flags->style, "LLVM (the default), GNU or JSON (also --json)", "STYLE"},
        {"addr2line", 0, 0, none, &flags->addr2line, "Act as addr2line: hex input, its output, -f -i -C off", NULL},
        {"functions", 'f', 0, none, &flags->functions, "Print function names (or --no-functions)", NULL},
        {"no-functions", 0, hidden | reverse, none, &flags->functions, NULL, NULL},
        {"inlines", 'i', 0, none, &flags->inlines, "Print inlined calls (or --no-inlines)", NULL},
        {"no-inlines", 0, hidden | reverse, none, &flags->inlines, NULL, NULL},
        {"demangle", 'C', 0, none, &flags->demangle, "Demangle names (or --no-demangle)", NULL},
        {"no-demangle", 0, hidden | reverse, none, &flags->demangle, NULL, NULL},
        {"addresses", 'a', 0, none, &flags->addresses, "Print each address before its answer", NULL},
        {"basenames", 's', 0, none, &flags->basenames, "Leave out the directories of files", NULL},
        {"pretty-print", 'p', 0, none, &flags->pretty, "Print each frame on one line", NULL},
        /* The sanitizers pass this; it chooses among the parts of a Mach-O file. */
        {"default-arch", 0, hidden, text, &flags->ignored, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    return options_parse(&help, entries, group, argc, argv, error);
}

bool symbolize_parse(SymbolizeOptions *options, GOptionGroup *group, int argc, char **argv, GError **error)
{
    g_autofree char **words = g_new0(char *, argc + 1);
    for (int i = 0; i < argc; i++)
        words[i] = (char *)respell(argv[i]);
    g_auto(Flags) flags = {UNSET, UNSET, UNSET, .addr2line = strstr(argv[0], "addr2line") != NULL};
    if (!parse_flags(options, &flags, group, &argc, &words, error))
        return false;
    if (argc > 1)
        options->requests = g_strdupv(words + 1);

    SymPrintOptions *print = &options->print;
    print->style = flags.addr2line ? SYM_STYLE_ADDR2LINE : SYM_STYLE_LLVM;
    if (flags.style && !sym_print_options_set(print, "style", flags.style, error))
        return false;
    bool off_by_default = flags.addr2line || print->style == SYM_STYLE_ADDR2LINE;
    print->no_functions = flags.functions == UNSET ? off_by_default : !flags.functions;
    print->no_inlines = flags.inlines == UNSET ? off_by_default : !flags.inlines;
    print->no_demangle = flags.demangle == UNSET ? off_by_default : !flags.demangle;
    print->addresses = flags.addresses;
    print->basenames = flags.basenames;
    print->pretty = flags.pretty;
    return true;
}

void symbolize_options_clear(SymbolizeOptions *options)
{
    g_free(options->binary);
    g_free(options->debug);
    g_strfreev(options->requests);
}
