/* What one sampler saw of one service in one time window. */
#pragma once

#include "base/build_id.h"
#include "base/cursor.h"
#include "wire/counts.h"
#include "wire/stacks.h"

enum {
    BATCH_ID_BYTES = 16,
    BATCH_MAX_BYTES = 16 << 20,          /* compressed */
    BATCH_MAX_UNPACKED_BYTES = 64 << 20, /* as protobuf */
    BATCH_MAX_PACKING = 100,             /* the ratio of the two, */
    BATCH_FREELY_PACKED_BYTES = 2 << 20, /* past this many unpacked */
    BATCH_MAX_BINARIES = 10000,
    BATCH_MAX_LABELS = 64, /* also the most reasons in a tally */
    BATCH_MAX_NOTICES = 32,
    BATCH_MAX_LABEL_BYTES = 16 << 10, /* of all together */
    BATCH_MAX_TEXT = 4096,            /* bytes in any one string */
};

/* The numbers are part of the wire format. */
typedef enum { SOURCE_TIMER = 0, SOURCE_LOOKAHEAD = 1, SOURCE_HARDWARE = 2, SOURCE_KINDS } SampleSource;
/* "timer", "lookahead" or "hardware" */
const char *sample_source_name(SampleSource source);

/* One line of a tally. A reason is a short lower-case phrase for people, such as "no executable mapping". */
typedef struct {
    char *reason;
    uint64_t count;
} Tally;

/* An empty GArray of Tally that owns its reasons. */
GArray *tally_new(void);
/* Adds to the line for reason; a count of 0 adds no line. */
void tally_add(GArray *tally, const char *reason, uint64_t count);
uint64_t tally_total(const GArray *tally);

typedef struct {
    BuildId id;
    char *path;         /* where the host found it; a hint for people, never opened */
    uint64_t samples;   /* those that interrupted this binary; traces can also pass through one that has none */
    uint64_t traced;    /* of those, how many came with branch records */
    uint64_t cpu_ns;    /* the CPU time that the samples stand for */
    GArray *trace_ends; /* Tally: why the look-ahead traces that began here ended, or were not begun */
    Counts *counts;
} BatchBinary;

/* One figure of a host over a window. docs/sampler.md lists the names. */
typedef struct {
    char *name;
    double value; /* finite */
} Reading;

/* Strings are valid UTF-8 and never NULL. samples_taken is the binaries' samples plus the total of dropped. */
typedef struct {
    uint8_t id[BATCH_ID_BYTES]; /* random; the server counts an id once */
    char *host, *service;
    char *arch;                /* as uname prints it */
    GHashTable *labels;        /* char * to char * */
    uint64_t start_ns, end_ns; /* since the Unix epoch */
    SampleSource source;
    char *event;     /* the perf event, such as "cpu-clock" */
    uint64_t period; /* events between samples; nanoseconds for a clock */
    uint64_t samples_taken;
    GArray *dropped;     /* Tally */
    GPtrArray *binaries; /* BatchBinary, one for each build-id */

    /* The fields above describe the samples that profiles are made from. These have their own accounts. */
    Stacks *stacks;
    GArray *jobs; /* uint64_t: the jobs that selected this service during the window */
    /* Once a window, a whole-host sampler sends these two in a batch of their own, whose service is empty. */
    GArray *telemetry; /* Reading */
    char *cpu_model;
    GPtrArray *notices; /* text: why a runtime that is being sampled on the host shows only native frames */
} Batch;

/* An empty batch with a fresh id. */
Batch *batch_new(void);
void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)

/* Replaces one of a batch's strings with text made valid UTF-8 and cut to the limit. */
void batch_set_text(char **field, const char *text);
/* Appends an empty entry, which the batch owns. */
BatchBinary *batch_add_binary(Batch *batch, const BuildId *id, const char *path);
void batch_add_reading(Batch *batch, const char *name, double value);

/* Gives ranges and branches that were counted in any unit the unit of wire/counts.h: it scales them all by one factor,
 * so that together they weigh the CPU time of the batch's traced samples. */
void batch_weigh_traces(Batch *batch);
/* The same, for traces that stand for some other amount of time. */
void batch_scale_traces(Batch *batch, double traced_ns);

/* One zstd frame with a checksum, holding the Batch message of batch.proto. */
GBytes *batch_encode(const Batch *batch);
/* Decodes exactly one batch, checking every limit and invariant stated here. */
Batch *batch_decode(GBytes *bytes, GError **error);
/* The same, for a reader that adds stacks up: they stay in EventStacks.calls, sharing their callers as on the wire. */
Batch *batch_decode_as_trees(GBytes *bytes, GError **error);

/* Refuses, by its header alone, a batch that would cost a server far more to read than it cost to send. */
bool batch_check_packing(GBytes *bytes, GError **error);

/* A sampler's --output file is encoded batches, end to end. */
bool batch_file_detect(const Cursor *file);
/* Returns the next encoded batch, borrowed from the file's data, or NULL if the file is cut or damaged there. */
GBytes *batch_file_next(Cursor *file, GError **error);
