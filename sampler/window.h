/* Sums the samples of one time window by file and offset, and turns the sums into a batch when the window ends. */
#pragma once

#include <bpf_shared.h>

#include "sampler/code_file.h"
#include "wire/batch.h"

typedef struct Window Window;

/* period_ns is the CPU time that a sample stands for; with hardware events, about that. */
Window *window_new(SampleSource source, uint64_t period_ns);
void window_free(Window *window);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Window, window_free)

/* Takes the file. */
void window_add_file(Window *window, uint32_t number, CodeFile *file);
void window_add_sample(Window *window, const SampleRecord *sample);
/* Whether it holds so much that it should end early. */
bool window_is_full(const Window *window);

/* Moves the sums into a new batch, whose source and samples it sets. */
Batch *window_end(Window *window);

/* To be called between windows. Tells of the files that went unused, and closes those that it told of last time,
 * when no sample that names them can still be on its way. */
typedef void FileRetired(const FileKey *key, void *data);
void window_retire_files(Window *window, FileRetired *retired, void *data);
