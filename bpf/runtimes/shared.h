/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the two halves of every runtime's module both know. */
#pragma once

#include <linux/types.h>

/* A frame, or a process, is offered to them in this order. */
typedef enum { RUNTIME_PYTHON, RUNTIME_GO, RUNTIME_JAVA, RUNTIME_NODE, RUNTIME_PERF_MAP, RUNTIMES } RuntimeKind;

/* GroupPlan.wants has a bit for each runtime, from this one on. */
enum { WANT_FIRST_RUNTIME = 24 };

enum { MAX_RUNTIME_FILES = 1024, MAX_RUNTIME_PROCESSES = 1024, RUNTIME_FACT_WORDS = 31 };

typedef enum {
    FACTS_NONE,   /* of a process that has been announced, and that no module has attached to */
    FACTS_READY,  /* the module can walk by them */
    FACTS_ATTACH, /* of a file: each process that runs it is to be announced */
} FactsState;

/* What a module's sampler half tells its kernel half about one file or one process. */
typedef struct {
    __u16 runtime; /* RuntimeKind */
    __u16 state;   /* FactsState */
    __u32 file;    /* its number; 0 for a process */
    __u64 words[RUNTIME_FACT_WORDS];
} RuntimeFacts;

/* A module's own struct, laid over an array of words. It does not compile if it is too large. */
#define RUNTIME_OVERLAY(Type, words) ((Type *)(words) + 0 * sizeof(char[sizeof(Type) <= sizeof(words) ? 1 : -1]))

/* Among a stack's Locations, a runtime's frame is two words: this one, and then any value. */
#define RUNTIME_DETAIL_MASK ((1ULL << 56) - 1)
#define RUNTIME_WORD(kind, detail) ((__u64)(0x80 | (kind)) << 56 | ((detail) & RUNTIME_DETAIL_MASK))
#define IS_RUNTIME_WORD(word) ((word) >> 63)
#define RUNTIME_WORD_KIND(word) ((word) >> 56 & 0x7f)

/* A process was seen in anonymous code, or in a file with FACTS_ATTACH. */
typedef struct {
    __u32 kind;    /* RECORD_PROCESS */
    __u32 pid;     /* in the sampler's namespace */
    __u64 process; /* its key, which is another after a fork or an exec */
    __u32 wanted;  /* a bit for each runtime that is switched on for it */
    __u32 padding;
} ProcessRecord;

enum { NOTE_PART_BYTES = 2048, NOTE_MAX_BYTES = 32 * NOTE_PART_BYTES };

/* Bytes of a process's memory, copied during a sample so that a frame can be named when they are gone. */
typedef struct {
    __u32 kind;         /* RECORD_NOTE */
    __u16 offset, size; /* of this part in the note; only size bytes are sent */
    __u64 key;
    __u8 bytes[NOTE_PART_BYTES];
} NoteRecord;

_Static_assert(sizeof(RuntimeFacts) == 256 && sizeof(ProcessRecord) == 24, "no hidden padding");
_Static_assert(sizeof(NoteRecord) == 16 + NOTE_PART_BYTES, "no hidden padding");
