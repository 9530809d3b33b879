/* What the kernel adds up for a program's file: the CPU time of all its processes, and their calls of one function.
 * A thread takes away any uprobe that costs more than it may. */
#pragma once

#include "sampler/work/programs.h"

typedef struct UsageKeeper UsageKeeper;
typedef struct Usage Usage;

/* Loads bpf/calls.c. */
UsageKeeper *usage_keeper_new(GError **error);
/* After every Usage. */
void usage_keeper_free(UsageKeeper *keeper);

typedef struct {
    uint64_t address; /* 0 to count no calls */
    double max_cost;  /* as a share of the CPU time */
} CallCounting;

/* Takes fd, which is the program's file. */
Usage *usage_start(UsageKeeper *keeper, const FileKey *key, int fd, CallCounting counting, GError **error);
void usage_free(Usage *usage);

const FileKey *usage_key(const Usage *usage);

typedef struct {
    double cpu_seconds; /* without probing_seconds */
    double calls, probing_seconds;
} UsageSum;

/* Adds what came since the last call. Fails once the calls are no longer counted. */
bool usage_take(Usage *usage, UsageSum *sum, GError **error);
