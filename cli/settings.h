/* Settings that come from a flag, else the environment, else a file, else their default. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "cli/options.h"

/* Each names the type of its field. */
typedef enum {
    SETTING_TEXT,  /* const char *; NULL if not given */
    SETTING_LIST,  /* char **; never NULL. The flag and the file's line repeat; in a variable, spaces part the items. */
    SETTING_FLAG,  /* bool */
    SETTING_COUNT, /* int64_t */
    SETTING_SIZE,  /* int64_t bytes, written like 512M */
    SETTING_TIME,  /* int64_t seconds, written like 6h */
} SettingKind;

typedef struct {
    const char *name; /* index-memory is --index-memory, ANNEAL_INDEX_MEMORY, and "index-memory = 2G" in the file */
    SettingKind kind;
    size_t offset;           /* of its field */
    const char *fallback;    /* the default, as a user would write it, or NULL */
    const char *help;        /* NULL leaves it out of --help */
    const char *placeholder; /* for a text or a list, such as "DIR" */
} Setting;

/* Like 90s or 6h. */
bool settings_parse_time(const char *text, int64_t *value_s, GError **error);

/* Parses the command line, where --config or ANNEAL_CONFIG names the file, and sets the fields of target. table ends
 * with a NULL name. more are the command's other options, or NULL. Returns what owns the texts and lists. */
GPtrArray *settings_parse(const Setting *table, void *target, const CommandHelp *help, const GOptionEntry *more,
                          int *argc, char ***argv, GError **error);
