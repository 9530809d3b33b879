/* Follows the mappings of the processes in a perf recording, and sums its samples by file and offset. Which build a
 * file is may be said last of all, so that is left to replay_finish. */
#pragma once

#include "pgo/recording.h"
#include "pgo/recording/code.h"
#include "wire/branch_stack.h"

/* The process that holds every mapping at once, for text whose samples name none. */
#define REPLAY_ANY_PID UINT32_MAX

enum { REPLAY_MAX_BRANCHES = 1024 };

typedef struct {
    char *path; /* "" for the binary of replay_assume_unmapped, whose counts are by ELF address */
    BuildId id; /* size 0 if it was not recorded */
    uint64_t samples, traced, cpu_ns;
    Counts *counts; /* by file offset; each branch record counts 1, and each point its time */
} RecordedFile;

typedef struct RecentStep RecentStep;

typedef struct {
    const RecordingOptions *options;
    GPtrArray *files;       /* RecordedFile, in the order first mapped */
    GHashTable *file_keys;  /* build-id and path to RecordedFile */
    GHashTable *listed_ids; /* path to BuildId, from the recording's table of them */
    GHashTable *processes;  /* pid to its mappings */
    GArray *dropped;        /* Tally */
    RecentStep *recent;     /* counts that are not in their files yet */
    uint64_t samples;
    bool assumes_unmapped;
    char *host; /* NULL if it was not recorded */
} Replay;

Replay *replay_new(const RecordingOptions *options);
void replay_free(Replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)

typedef struct {
    uint32_t pid;
    uint64_t start, length, offset;
    const char *path;
    BuildId id;
} ReplayMapping;

/* An executable mapping, which replaces whatever it overlaps. */
void replay_map(Replay *replay, const ReplayMapping *mapping);
void replay_fork(Replay *replay, uint32_t parent, uint32_t child);
void replay_exec(Replay *replay, uint32_t pid);
void replay_list_id(Replay *replay, const char *path, const BuildId *id);
/* Until a mapping says otherwise, takes addresses to be those of the binary itself, as they are without PIE. */
void replay_assume_unmapped(Replay *replay);

typedef struct {
    uint32_t pid;
    uint64_t ip, ns;
    const BranchRecord *records; /* newest first */
    size_t record_count;
} ReplaySample;

void replay_sample(Replay *replay, const ReplaySample *sample);
void replay_drop(Replay *replay, const char *reason, uint64_t samples);

/* Brings the files' counts up to date. */
void replay_flush(Replay *replay);

/* Finds the binaries, and gives sink their counts by ELF address. */
bool replay_finish(Replay *replay, RecordingSink *sink, void *data, GError **error);
