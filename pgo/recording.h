/* Files of samples, whoever wrote them, read as batches. Memory follows the amount of code that ran, not the length
 * of the file. */
#pragma once

#include "base/progress.h"
#include "wire/batch.h"

typedef struct {
    /* perf records run-time addresses, and turning those into ELF addresses takes the binary itself. If this is set,
     * only its samples are kept. Otherwise each binary is looked for at its recorded path and in perf's cache. */
    const char *binary;
    const char *recorded_name; /* binary's file name when it was recorded, if that was another */
    bool ignore_build_id;      /* know binary by its name, even where build-ids were recorded */
    uint32_t pid;              /* if not 0, only this process's samples are kept */
    /* Count each branch record as 1, like other converters. Such batches cannot be added to others. */
    bool keep_record_counts;
    /* Addresses in a file of counts are offsets from the page where the binary's code starts. */
    bool counts_are_offsets;
    Progress *progress; /* told how much of the file has been read; may be NULL */
} RecordingOptions;

/* Borrows batch, and may change it. Returns false, with *error set, to stop. */
typedef bool RecordingSink(Batch *batch, void *data, GError **error);

/* Reads a sampler's --output file, perf.data, `perf script` text or a file of counts, told apart by content; "-" is
 * standard input. A file that is cut off gives what it holds, and logs a warning. One with no samples fails.
 * The same recording always gives batches with the same ids, so importing it twice counts it once. Batches made
 * from perf's files end at the present time, and have no service. */
bool recording_read(const char *path, const RecordingOptions *options, RecordingSink *sink, void *data, GError **error);

/* The three largest lines of a tally as a phrase: "120 in /bin/sh; 7 in the kernel". */
char *recording_describe_tally(const GArray *tally);
