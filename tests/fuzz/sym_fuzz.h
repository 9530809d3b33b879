/* Shared by the symbolizer's fuzzers, which damage sound files so as to get past their magic numbers. */
#pragma once

#include "symbolizer/sym_index.h"

/* A copy of sound in which each 4 bytes of edits have set one byte, at or after offset `first`. */
GBytes *sym_fuzz_damage(GBytes *sound, size_t first, const uint8_t *edits, size_t size);

/* A file from the build directory of the fuzzers. */
GBytes *sym_fuzz_seed(const char *name);

/* The bytes of the index of one or two ELF files, made in this process; NULL if they are refused. */
GBytes *sym_fuzz_index(GBytes *first, GBytes *second);

/* Calls all that reads an index, and aborts if a walk over its spans would not end. */
void sym_fuzz_read_all(const SymIndex *index);
