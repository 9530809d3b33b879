/* The state shared by the two ways to make a profile from counts: by source line, and by pseudo-probe. */
#pragma once

#include "base/cursor.h"
#include "pgo/coverage.h"
#include "pgo/model.h"

typedef struct {
    Profile *profile;
    const SymIndex *index;
    const Coverage *coverage;
    Counts *counts;    /* NULL if there are no calls */
    GArray *calls;     /* BuilderCall, by address */
    GHashTable *names; /* a string of the index to what the profile calls it */
} Builder;

/* A branch that landed on a function's entry. */
typedef struct {
    uint64_t from; /* 0 if outside the binary */
    const char *callee;
    uint64_t count, head; /* the same calls, on the caller's scale and on the callee's */
} BuilderCall;

/* The name under which the compiler will look for a function that the index knows by this name. */
const char *builder_name(Builder *builder, const char *name);

void builder_add_symbols(Builder *builder);
void builder_add_lines(Builder *builder);
bool builder_add_probes(Builder *builder, GError **error);
/* The same, from the bytes of the two sections. */
bool builder_add_probe_sections(Builder *builder, Cursor probes, Cursor descriptor_section, GError **error);

/* The profile that the build would have if these functions (keys of the table) had been seen but never run. */
Profile *profile_build_idle(const SymIndex *index, GHashTable *functions, GError **error);
