/* Command-line parsing shared by the subcommands. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *arguments; /* as shown after the options, such as "NAME BINARY" */
    const char *summary;
    const char *example;
    int min_arguments, max_arguments;
} CommandHelp;

/* Takes the options out of argv, leaving the subcommand's name and its arguments. group is consumed, or NULL. */
bool options_parse(const CommandHelp *help, const GOptionEntry *entries, GOptionGroup *group, int *argc, char ***argv,
                   GError **error);
