/* Offers files and processes to the runtimes' modules, keeps their facts in the kernel, and has their frames named. */
#pragma once

#include <bpf_runtimes/shared.h>

#include "sampler/code_file.h"

/* Descriptors of the maps in bpf/runtimes/runtime.c, and one of its variables. All are borrowed. */
typedef struct {
    int files, processes;
    __u64 *note_generation;
} RuntimeMaps;

typedef struct Runtimes Runtimes;

Runtimes *runtimes_new(RuntimeMaps maps);
void runtimes_free(Runtimes *runtimes);

void runtimes_add_file(Runtimes *runtimes, uint32_t number, const CodeFile *file);
void runtimes_remove_file(Runtimes *runtimes, uint32_t number);
void runtimes_add_process(Runtimes *runtimes, const ProcessRecord *record);
void runtimes_add_note(Runtimes *runtimes, const NoteRecord *record);
/* Returns the stack as names.h describes it, and updates *size. The result lasts until the next call. */
const StackRecord *runtimes_name_stack(Runtimes *runtimes, const StackRecord *record, size_t *size);

/* To be called after each reading of the kernel's records. */
void runtimes_poll(Runtimes *runtimes);
/* The monotonic time by which that should next be, to ask again about a process that may have been starting. */
gint64 runtimes_due_at(const Runtimes *runtimes);
/* To be called when the orders change. wanted has a bit for each runtime that any of them may need. */
void runtimes_switch(Runtimes *runtimes, uint32_t wanted);
/* Appends a copy of each reason why a runtime that is being sampled cannot be followed. */
void runtimes_add_notices(const Runtimes *runtimes, GPtrArray *notices);
