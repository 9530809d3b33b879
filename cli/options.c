#include "cli/options.h"

#include <string.h>

#include "base/spelling.h"

bool options_parse(const CommandHelp *help, const GOptionEntry *entries, GOptionGroup *group, int *argc, char ***argv,
                   GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(help->arguments);
    g_autofree char *example = g_strdup_printf("Example:\n  %s\n", help->example);
    g_option_context_set_summary(context, help->summary);
    g_option_context_set_description(context, example);
    g_option_context_set_main_group(context, group ? group : g_option_group_new(NULL, NULL, NULL, NULL, NULL));
    if (entries)
        g_option_context_add_main_entries(context, entries, NULL);

    g_autofree char *remedy = g_strdup_printf("see `%s --help`", g_get_prgname());
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, argc, argv, &cause)) {
        g_autofree char *suggestion = spelling_suggest_option(context, cause);
        return error_fail(error, ANNEAL_ERROR_USAGE, error_remedy(cause) ? error_remedy(cause) : suggestion, "%s",
                          cause->message);
    }
    if (*argc - 1 < help->min_arguments)
        return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "expected %s", help->arguments);
    if (*argc - 1 > help->max_arguments)
        return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "unexpected argument '%s'",
                          (*argv)[help->max_arguments + 1]);
    return true;
}

bool options_parse_percent(const char *option, const char *text, double *share, GError **error)
{
    char *end;
    *share = g_ascii_strtod(text, &end) / 100;
    return (end != text && (!*end || strcmp(end, "%") == 0) && *share >= 0 && *share < 1) ||
           error_fail(error, ANNEAL_ERROR_USAGE, "write it like 1.5", "%s takes a percentage, not '%s'", option, text);
}
