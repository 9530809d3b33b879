/* Which stacks are wanted: a JSON object with any of service, host, labels (an object), build_id, job (a number),
 * since and until (Unix times; until is exclusive). */
#pragma once

#include "base/json.h"

/* Sets one term from users' text; a NULL value sets nothing. A key that is none of the above is a label. */
bool selection_set(json_t *selection, const char *key, const char *value, GError **error);
/* text is KEY=VALUE,... or NULL. */
bool selection_set_all(json_t *selection, const char *text, GError **error);

/* What a selection is compared with: itself with these terms changed. Its job and its period are kept only if the
 * changes name neither. */
json_t *selection_base(const json_t *selection, const json_t *changes);

/* Gives a selection that has no start and no job the day before its end, in whole hours. */
bool selection_finish(json_t *selection, GError **error);

/* In words, for a heading or a message. */
char *selection_describe(const json_t *selection);

bool selection_parse_job(const char *text, int64_t *id, GError **error);
/* What filter_parse_time takes, a Unix time, "now", or an age such as 90s, 15m, 6h or 7d. */
bool selection_parse_time(const char *text, int64_t *seconds, GError **error);
/* In UTC. The caller frees it. */
char *selection_format_time(int64_t seconds);
