/* Opens each file that the kernel announces, gives the kernel what it needs of it, and closes it once it is idle. */
#pragma once

#include "base/json.h"
#include "sampler/code_files.h"
#include "sampler/probe.h"

typedef struct FileKeeper FileKeeper;

/* Borrows both. runtimes is NULL if no stacks are taken. */
FileKeeper *file_keeper_new(Probe *probe, Runtimes *runtimes);
void file_keeper_free(FileKeeper *keeper);

CodeFiles *file_keeper_files(FileKeeper *keeper);
void file_keeper_add(FileKeeper *keeper, const FileRecord *record);
/* To be called often. Has the kernel announce again the files that could not be opened. */
void file_keeper_retry(FileKeeper *keeper);
bool file_keeper_will_retry(const FileKeeper *keeper);
/* Whether so many are new that the window should end. */
bool file_keeper_is_full(const FileKeeper *keeper);
/* To be called between windows. */
void file_keeper_retire(FileKeeper *keeper);

/* Takes the branches of a heartbeat's reply, in place of the last. */
void file_keeper_set_appetites(FileKeeper *keeper, const json_t *appetites);
/* The greatest of those appetites, as a power of two from 1 on. */
unsigned file_keeper_hunger(const FileKeeper *keeper);
/* The CPU time spent on new files, which no lower rate would save. */
uint64_t file_keeper_cost_ns(const FileKeeper *keeper);
