/* The DWARF sections that symbolization needs, and libdw handles on them. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolizer/elf/input.h"

typedef enum {
    DEBUG_INFO,
    DEBUG_LINE,
    DEBUG_STR,
    DEBUG_ABBREV,
    DEBUG_STR_OFFSETS,
    DEBUG_LINE_STR,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_SECTION_COUNT,
} DebugSection;

typedef struct {
    Cursor parts[DEBUG_SECTION_COUNT]; /* borrowed from an ElfInput; an absent one is empty */
} DebugSections;

/* suffix is "" or ".dwo". */
bool debug_sections_load(DebugSections *sections, ElfInput *input, const char *suffix, GError **error);

/* libdw is not thread-safe, so each thread opens its own; they share the sections' bytes. */
typedef struct {
    const DebugSections *sections;
    Elf *elf;
    Dwarf *dwarf; /* NULL if there is nothing to read */
} DebugHandle;

void debug_handle_open(DebugHandle *handle, const DebugSections *sections);
void debug_handle_clear(DebugHandle *handle);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DebugHandle, debug_handle_clear)

/* Readers for the formats that we decode ourselves. DWARF's damage is counted, not described, so none has a GError. */
bool debug_read_sized(Cursor *cur, size_t size, uint64_t *value);
/* Item `number` of a table of `size`-byte values that starts at offset `base`. */
bool debug_read_item(Cursor section, uint64_t base, uint64_t number, size_t size, uint64_t *value);
bool debug_read_string_at(Cursor section, uint64_t offset, const char **text);
