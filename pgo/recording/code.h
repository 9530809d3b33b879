/* A binary's machine code, against which recorded addresses are checked. */
#pragma once

#include "base/elf_image.h"

typedef struct {
    ElfImage *image;
    BuildId gnu_id; /* the one that perf records; size 0 if the binary has none */
    GMappedFile *file;
} Code;

/* Fails for a separate debug file, which has neither the code nor the offsets at which it was mapped. */
Code *code_open(const char *path, GError **error);
void code_free(Code *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Code, code_free)

/* Whether this is the build that perf recorded under id. Old releases of perf pad ids to 20 bytes with zeros. */
bool code_has_id(const Code *code, const BuildId *id);

/* Addresses from here on are ELF virtual addresses. These two give 0 for a place outside the code. */
uint64_t code_address_of_offset(const Code *code, uint64_t offset);
uint32_t code_instruction_length(const Code *code, uint64_t address);

/* Whether the processor can run from one instruction to another, which is a branch, without taking one between.
 * Only on x86-64 is the code itself looked at. */
bool code_runs_straight(const Code *code, uint64_t from, uint64_t to);
