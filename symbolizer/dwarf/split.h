/* Split DWARF: finds a unit's other half, by its id, among the .dwo and .dwp files that were given. */
#pragma once

#include "symbolizer/dwarf/sections.h"

/* A table from each unit's 64-bit id to the DebugSections that hold it. inputs is an array of ElfInput. */
GHashTable *debug_splits_load(const GPtrArray *inputs, GError **error);

/* The unit with that id among a handle's units. */
bool debug_split_find(const DebugHandle *handle, uint64_t id, Dwarf_Die *unit);
