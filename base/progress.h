/* Shows that long work is going on. On a terminal, a line appears after a second, is kept current, and goes when the
 * work ends. Anywhere else, a message is logged every half minute. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Progress Progress;

/* The text says what is being done, such as "indexing FILE". If several overlap, the one that is shown stays. */
Progress *progress_begin(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Adds a percentage, unless total is 0. progress may be NULL. */
void progress_advance(Progress *progress, uint64_t done, uint64_t total);
void progress_end(Progress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Progress, progress_end)
