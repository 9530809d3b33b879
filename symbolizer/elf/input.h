/* One ELF file in memory, whose sections are handed out decompressed and relocated. */
#pragma once

#include "base/cursor.h"
#include "base/elf_file.h"

/* Shared by all the files of one index. */
typedef struct {
    uint64_t inflate_bytes; /* how many more may be decompressed */
    unsigned threads;
} InputBudget;

typedef struct {
    char *name; /* for messages */
    GBytes *bytes;
    Elf *elf;
    GElf_Ehdr header;
    InputBudget *budget;
    GPtrArray *buffers; /* the sections that had to be copied */
    /* By section number. The sections of an object file or kernel module have none, so they are laid out from 0. */
    uint64_t *addresses;
    size_t section_count;
} ElfInput;

/* Keeps a reference to bytes, and borrows budget. */
ElfInput *elf_input_new(const char *name, GBytes *bytes, InputBudget *budget, GError **error);
/* Maps a file. Messages call it by its base name. */
ElfInput *elf_input_open(const char *path, InputBudget *budget, GError **error);
void elf_input_free(ElfInput *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfInput, elf_input_free)

/* A section's bytes as they are in the file. */
bool elf_input_raw(const ElfInput *input, Elf_Scn *section, Cursor *bytes, GError **error);
/* The same by name, for small sections that are never compressed; empty if it is absent or damaged. */
Cursor elf_input_raw_named(const ElfInput *input, const char *name);

/* Whether there is such a section. ".debug_x" also finds the older compressed form, ".zdebug_x". */
bool elf_input_has(const ElfInput *input, const char *name);
/* The content of several sections, which lives as long as input. An absent one is empty. */
bool elf_input_sections(ElfInput *input, const char *const *names, size_t count, Cursor *contents, GError **error);

/* The executable sections, or segments if there are no sections, as flat Intervals. */
GArray *elf_input_code(const ElfInput *input);
/* The address that a symbol of this file stands for. */
uint64_t elf_input_symbol_address(const ElfInput *input, const GElf_Sym *symbol);
