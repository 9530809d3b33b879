/* Uploaded files on their way from the replica that was asked to one that runs jobs, and the answer on its way back. */
#pragma once

#include <stdint.h>

#include "storage/db.h"

#define JOB_INDEX "index" /* subject: a request's id */

/* Also asks for its job. */
bool index_requests_add(Db *db, const char *build_id, int owner, const json_t *files, int64_t *id, GError **error);
/* {"build_id", "owner", "files"}, or an empty object if it has its outcome or is gone. */
json_t *index_requests_get(Db *db, const char *id, GError **error);
bool index_requests_answer(Db *db, const char *id, const json_t *outcome, GError **error);

/* {"outcome", "is_attended"}: null until there is one, and whether any index job is running anywhere. */
json_t *index_requests_progress(Db *db, int64_t id, GError **error);
/* Also removes those whose asker died a day ago. */
bool index_requests_remove(Db *db, int64_t id, GError **error);
