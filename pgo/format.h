/* The files that compilers and linkers read. The same input always gives the same bytes. */
#pragma once

#include "pgo/profile.h"

typedef struct ProfileFormat ProfileFormat;

struct ProfileFormat {
    const char *name;    /* as typed after --format */
    const char *summary; /* one phrase, for help texts */
    const char *media_type;
    /* Exactly one of these is set; call them through the functions below. A format made from counts holds
     * addresses, so it fits one exact build and cannot be merged across builds. */
    GBytes *(*from_profile)(const Profile *profile, unsigned variant);
    GBytes *(*from_counts)(Counts *counts, const SymIndex *index, GError **error);
    unsigned variant;    /* such as the GCC release */
    unsigned schemes;    /* a bit for each ProfileScheme that it can express */
    const char *neutral; /* the neutral file of a format made from counts */
};

/* The table, ended by an entry with no name. The first is the default. */
const ProfileFormat *profile_formats(void);

/* Ignores letter case. Fails with ANNEAL_ERROR_USAGE, suggesting the nearest name. */
const ProfileFormat *profile_format_parse(const char *name, GError **error);

/* Whether profile_build_symbols gives all that the format holds. */
bool profile_format_is_order(const ProfileFormat *format);

/* The format that the compiler of such a build reads. */
const ProfileFormat *profile_format_for(ProfileFlavor flavor);

/* Whether builds of this flavor can feed the format. If not, *error (ANNEAL_ERROR_INVALID) names one that they can. */
bool profile_format_accepts(const ProfileFormat *format, ProfileFlavor flavor, GError **error);

/* For a format that has from_profile. Fails as profile_format_accepts does. */
GBytes *profile_format_write(const ProfileFormat *format, const Profile *profile, GError **error);

/* For a format that has from_counts. index may be NULL: only bolt-samples needs it, for symbols. */
GBytes *profile_format_write_counts(const ProfileFormat *format, Counts *counts, const SymIndex *index, GError **error);

/* A file that the format's consumer accepts and learns nothing from. */
GBytes *profile_format_neutral(const ProfileFormat *format);
