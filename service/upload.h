/* Files that clients send, from their arrival until a registration takes them. */
#pragma once

#include "service/service.h"

#define UPLOADS_FOLDER "uploads"
#define UPLOAD_MAX_BYTES (INT64_C(16) << 30)

/* A file that is arriving. Freeing it unfinished discards it. */
typedef struct Upload Upload;

Upload *upload_begin(Service *service, GError **error);
bool upload_write(Upload *upload, const void *data, size_t size, GError **error);
/* Returns the id by which a registration can name it, once. */
char *upload_finish(Upload *upload, GError **error);
void upload_free(Upload *upload);

/* files is [{"upload", "name", "role"}]; the other two take only what this has passed. */
bool uploads_check(const json_t *files, GError **error);
/* *stored is false if the owner already had files as rich. */
bool uploads_adopt(Service *service, const char *build_id, int owner, const json_t *files, bool *stored,
                   GError **error);
void uploads_remove(Service *service, const json_t *files);
