/* Checks and small messages that the codecs of a batch's parts share. */
#pragma once

#include <batch.pb-c.h>

#include "wire/frame.h"

/* Above anything real, and low enough that the sums over a batch cannot overflow. */
#define FIELD_MAX_SAMPLES (UINT64_C(1) << 40)
/* Times are stored as signed numbers. */
#define FIELD_MAX_NANOSECONDS ((uint64_t)INT64_MAX)

bool check_limit(const char *what, uint64_t value, uint64_t limit, GError **error);
bool check_text(const char *text, GError **error);

Pb__Tally **tally_to_message(const GArray *tally, size_t *length, Arena *arena);
bool read_tally(GArray *tally, Pb__Tally *const *lines, size_t length, GError **error);
