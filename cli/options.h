/* Command-line parsing shared by the subcommands. */
#pragma once

#include "base/error.h"

/* The entry of --json, for a gboolean. */
#define OPTION_JSON(flag) {"json", 0, 0, G_OPTION_ARG_NONE, flag, "Print JSON", NULL}

typedef struct {
    const char *arguments; /* as shown after the options, such as "NAME BINARY" */
    const char *summary;
    const char *example;
    int min_arguments, max_arguments;
} CommandHelp;

/* Takes the options out of argv, leaving the subcommand's name and its arguments. entries may be NULL. group is
 * consumed, or NULL. */
bool options_parse(const CommandHelp *help, const GOptionEntry *entries, GOptionGroup *group, int *argc, char ***argv,
                   GError **error);

/* Takes "2" or "2%", and gives 0.02. option is for the message. */
bool options_parse_percent(const char *option, const char *text, double *share, GError **error);
