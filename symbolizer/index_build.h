/* Reads the files of one build and writes their index, in this process. Real callers use symbolizer/indexer.h. */
#pragma once

#include <stdio.h>

#include "symbolizer/elf/input.h"

/* inputs is an array of ElfInput, in the order that indexer_run describes. */
bool index_build(const GPtrArray *inputs, FILE *out, GError **error);
