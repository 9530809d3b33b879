/* The sampler half of a runtime's module: one Runtime, listed in runtimes.c. bpf/runtimes/runtime.h has the other half.
 *
 * A module gives its kernel half facts about a file, which then hold in every process that runs the file, or about one
 * process. A process has at most one module attached, and is a new one after a fork or an exec. */
#pragma once

#include <bpf_runtimes/shared.h>

#include "base/elf_file.h"
#include "base/elf_image.h"
#include "sampler/runtimes/names.h"
#include "sampler/runtimes/notes.h"
#include "sampler/runtimes/process.h"

/* A frame that the kernel half recorded, within about a second of its first sample. */
typedef struct {
    uint64_t detail, value;
    uint64_t time_ns; /* of that sample, by CLOCK_MONOTONIC */
    void *attached;   /* NULL unless this module is attached to the process */
    const Notes *notes;
} RuntimeFrame;

/* Any function may be NULL. An error says why a runtime that is the module's own cannot be followed, as with an unknown
 * version; its message reaches `anneal status`, and the frames stay native. */
typedef struct {
    FrameKind frame_kind;
    bool has_lasting_names; /* in one process, equal frames always have equal names, so those may be kept */

    /* Gets each x86-64 file whose code is sampled, so it should decline others quickly. The image's offsets are those
     * of Locations. Fills facts->words. */
    FactsState (*examine)(Elf *elf, const ElfImage *image, RuntimeFacts *facts, GError **error);

    /* Gets each process that is announced. Fills facts->words and returns its own state, which may keep the process.
     * With NULL, it is asked again while the process is still being sampled, after 0.1 s and then ever more seldom. */
    void *(*attach)(Process *process, RuntimeFacts *facts, GError **error);
    /* Called at least once a second. Returns whether it has changed the facts. */
    bool (*refresh)(void *attached, RuntimeFacts *facts);
    /* Called once the process has ended or run another program and its last stacks are named. */
    void (*detach)(void *attached);

    /* Adds the frame's functions, the innermost inlined one first; or none, to hide it. If it cannot be sure of a name
     * it returns false, and the frame is shown as the runtime's name in brackets. */
    bool (*name)(const RuntimeFrame *frame, FrameNames *names);
} Runtime;

/* Finds a symbol that the file defines, among its dynamic symbols. */
bool runtime_find_symbol(Elf *elf, const char *name, GElf_Sym *symbol);
/* Visits those whose names begin with these bytes, until a visit returns true, and returns whether one did. */
typedef bool SymbolVisitor(const char *name, const GElf_Sym *symbol, void *data);
bool runtime_visit_symbols(Elf *elf, const char *prefix, size_t size, SymbolVisitor *visit, void *data);
/* Reads the bytes that the file has for an ELF virtual address. */
bool runtime_read_file(Elf *elf, uint64_t address, void *to, size_t size);
