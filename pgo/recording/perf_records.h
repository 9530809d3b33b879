/* The records that the kernel writes into perf.data (linux/perf_event.h), played in order of time. */
#pragma once

#include "base/cursor.h"
#include "pgo/recording/replay.h"

typedef struct PerfRecords PerfRecords;

PerfRecords *perf_records_new(Replay *replay);
void perf_records_free(PerfRecords *records);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfRecords, perf_records_free)

/* An event's perf_event_attr, of any age, and the ids that its records carry. */
void perf_records_add_event(PerfRecords *records, Cursor attr, Cursor ids);

/* Takes one whole record, header included. It may be played later. */
bool perf_records_add(PerfRecords *records, Cursor record, GError **error);
/* perf has emptied every CPU's buffer once more, so nothing older than the round before is still to come. */
void perf_records_end_round(PerfRecords *records);
void perf_records_flush(PerfRecords *records);
