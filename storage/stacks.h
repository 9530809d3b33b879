/* Which stored batches have stacks. Events are in lower case, and a selection is as in service/stacks/selection.h. */
#pragma once

#include "storage/batches.h"

/* The point up to which an hour has been summed; all zero at its start. */
typedef struct {
    int64_t slice;
    char batch[BATCH_ID_TEXT];
} StackMark;

typedef struct {
    int64_t hour, last_slice;
} StackHour;

/* A GArray of StackHour, oldest first: those in which the selection's service, job and period have stacks. */
GArray *stack_hours_find(Db *db, const char *event, const json_t *selection, GError **error);

/* Whether a mark is in this database's past, as it need not be after a restore. */
bool stack_mark_existed(Db *db, const char *event, int64_t hour, const StackMark *mark, bool *existed, GError **error);

/* The blobs of the hour's batches after *mark that the selection takes, ended by NULL. Moves *mark to its end. */
char **stack_slices_find(Db *db, const char *event, const StackHour *hour, const json_t *selection, StackMark *mark,
                         GError **error);

/* {"events", "services", "last_hour"}: what there is to select. last_hour is that of the event and service. */
json_t *stack_choices(Db *db, const char *event, const char *service, GError **error);
