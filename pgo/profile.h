/* What a program executed, by source position: the one model behind every compiler's format.
 * A profile is not changed once made, so threads can share one. Equal inputs give equal profiles. */
#pragma once

#include "symbolizer/sym_index.h"
#include "wire/counts.h"

typedef struct Profile Profile;

void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* How a compiler tells apart the code on one line. The numbers are stored. */
typedef enum {
    SCHEME_LLVM = 0,        /* clang and rustc */
    SCHEME_LLVM_FS = 1,     /* flow-sensitive discriminators */
    SCHEME_LLVM_PROBES = 2, /* pseudo-probes in place of lines */
    SCHEME_GCC = 3,
    SCHEME_GO = 4,
    SCHEME_LLVM_FS_PROBES = 5, /* pseudo-probes with flow-sensitive discriminators */
    SCHEME_KINDS,
} ProfileScheme;

/* Only builds of one flavor can merge. */
typedef struct {
    uint16_t machine; /* EM_* */
    ProfileScheme scheme;
    uint32_t gcc_major; /* each GCC release numbers discriminators its own way; 0 for other compilers */
} ProfileFlavor;

/* Returned by value. Equal flavors have equal names, which are safe to store: "x86_64/llvm", "aarch64/gcc14". */
typedef struct {
    char text[48];
} ProfileFlavorName;

ProfileFlavor profile_flavor_of_build(const SymIndexInfo *info);
ProfileFlavorName profile_flavor_name(ProfileFlavor flavor);
bool profile_flavor_equal(ProfileFlavor a, ProfileFlavor b);
ProfileFlavor profile_flavor(const Profile *profile);

typedef enum {
    PROFILE_DROP_NO_FUNCTION,   /* PLT stubs, assembly, code compiled without debug info */
    PROFILE_DROP_NO_START_LINE, /* code compiled with plain -gline-tables-only */
    PROFILE_DROP_BAD_RANGE,     /* a range that runs backwards or out of its function */
    PROFILE_DROP_KINDS,
} ProfileDrop;

/* A short lower-case phrase for people, such as "in code with no debug info". */
const char *profile_drop_reason(ProfileDrop drop);

/* Where the counts' CPU time went. Multiply a share of it by the number of samples to speak of samples. */
typedef struct {
    uint64_t range_ns, point_ns; /* used */
    uint64_t dropped_ns[PROFILE_DROP_KINDS];
} ProfileUsage;

/* Resolves one build's summed counts. Time follows the code that was sampled, not the size of the binary.
 * Fills *usage (may be NULL) even on failure. Fails with ANNEAL_ERROR_INVALID, a cause and a remedy if the debug
 * info is too poor or none of the counts could be used, so a profile is never empty. */
Profile *profile_build(Counts *counts, const SymIndex *index, ProfileUsage *usage, GError **error);

/* Only what a link order needs, which a symbol table alone can tell. */
Profile *profile_build_symbols(Counts *counts, const SymIndex *index, GError **error);

/* The number of functions that have a profile of their own. */
size_t profile_function_count(const Profile *profile);

/* The stored form: versioned, one zstd frame with a checksum. Equal profiles give equal bytes. */
GBytes *profile_encode(const Profile *profile);
Profile *profile_decode(GBytes *bytes, GError **error);
