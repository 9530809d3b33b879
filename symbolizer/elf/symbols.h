/* The symbols of a build's code. */
#pragma once

#include "symbolizer/elf/input.h"

typedef struct {
    uint64_t begin, end;
    const char *name;
    const char *file; /* for a local symbol, the source file that the table names; else NULL */
} ElfSymbol;

typedef struct {
    GArray *sorted; /* ElfSymbol: in address order and disjoint; texts are borrowed from the inputs */
    bool has_fs_discriminators;
    ElfInput *mini_debug_info;
} ElfSymbols;

/* Reads the fullest .symtab of the two files, which may be one; failing that, .dynsym and MiniDebugInfo.
 * code holds the executable sections. */
ElfSymbols *elf_symbols_read(const ElfInput *main, const ElfInput *debug, const GArray *code, GError **error);
void elf_symbols_free(ElfSymbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfSymbols, elf_symbols_free)

/* The symbol that begins at address, or NULL. */
const ElfSymbol *elf_symbols_at(const ElfSymbols *symbols, uint64_t address);

/* Where the suffix starts in the name of a part that was split off its function, such as "f.cold"; else NULL. */
const char *elf_symbol_cold_suffix(const char *name);
