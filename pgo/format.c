#include "pgo/format.h"

#include <string.h>

#include "base/spelling.h"
#include "pgo/writers.h"

#define TEXT "text/plain; charset=utf-8"
#define BINARY "application/octet-stream"

enum {
    FROM_LLVM = 1 << SCHEME_LLVM | 1 << SCHEME_LLVM_FS | 1 << SCHEME_LLVM_PROBES | 1 << SCHEME_LLVM_FS_PROBES,
    FROM_GCC = 1 << SCHEME_GCC,
    FROM_GO = 1 << SCHEME_GO,
    FROM_ANY = (1 << SCHEME_KINDS) - 1,
};

static const ProfileFormat formats[] = {
    {"llvm", "clang and rustc", BINARY, write_llvm_binary, .schemes = FROM_LLVM},
    {"llvm-text", "the same, as text", TEXT, write_llvm_text, .schemes = FROM_LLVM},
    {"gcc12", "GCC 12's -fauto-profile", BINARY, write_gcc, .variant = 12, .schemes = FROM_GCC},
    {"gcc13", "GCC 13's -fauto-profile", BINARY, write_gcc, .variant = 13, .schemes = FROM_GCC},
    {"gcc14", "GCC 14's -fauto-profile", BINARY, write_gcc, .variant = 14, .schemes = FROM_GCC},
    {"gcc15", "GCC 15's -fauto-profile", BINARY, write_gcc, .variant = 15, .schemes = FROM_GCC},
    {"gcc16", "GCC 16's -fauto-profile", BINARY, write_gcc, .variant = 16, .schemes = FROM_GCC},
    {"go", "go build -pgo", BINARY, write_go, .schemes = FROM_GO},
    {"bolt", "llvm-bolt --pa -p", TEXT, .from_counts = write_bolt, .schemes = FROM_ANY, .neutral = "B 0 0 1 0\n"},
    {"bolt-samples", "llvm-bolt -data, from samples with no branch records", TEXT, .from_counts = write_bolt_samples,
     .schemes = FROM_ANY, .neutral = "no_lbr cpu-clock:\n1 anneal.no.function 0 1\n"},
    {"symbol-order", "lld's --symbol-ordering-file", TEXT, write_order, .variant = ORDER_SYMBOLS, .schemes = FROM_ANY},
    {"section-order", "gold's --section-ordering-file", TEXT, write_order, .variant = ORDER_SECTIONS,
     .schemes = FROM_ANY},
    {"order-script", "ld -r -T, before mold, which has no ordering option", TEXT, write_order, .variant = ORDER_SCRIPT,
     .schemes = FROM_ANY},
    {"counts", "raw counts by address, for llvm-profgen's --unsymbolized-profile", TEXT, .from_counts = write_counts,
     .schemes = FROM_ANY, .neutral = "0\n0\n"},
    {0},
};

const ProfileFormat *profile_formats(void)
{
    return formats;
}

bool profile_format_is_order(const ProfileFormat *format)
{
    return format->from_profile == write_order;
}

const ProfileFormat *profile_format_parse(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(formats)] = {0};
    for (size_t i = 0; formats[i].name; i++) {
        if (g_ascii_strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
        names[i] = formats[i].name;
    }
    const char *nearest = spelling_nearest(name, names);
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    g_autofree char *remedy = nearest ? g_strdup_printf("did you mean '%s'? The formats are %s", nearest, all)
                                      : g_strdup_printf("the formats are %s", all);
    error_set(error, ANNEAL_ERROR_USAGE, remedy, "there is no format '%s'", name);
    return NULL;
}

const ProfileFormat *profile_format_for(ProfileFlavor flavor)
{
    const ProfileFormat *best = NULL;
    for (const ProfileFormat *format = formats; format->name; format++) {
        bool is_nearer_gcc = format->schemes == FROM_GCC && format->variant <= flavor.gcc_major;
        if ((format->schemes & 1u << flavor.scheme) && (!best || is_nearer_gcc))
            best = format;
    }
    return best;
}

bool profile_format_accepts(const ProfileFormat *format, ProfileFlavor flavor, GError **error)
{
    if (format->schemes & 1u << flavor.scheme)
        return true;
    const char *compiler = flavor.scheme == SCHEME_GCC ? "GCC" : flavor.scheme == SCHEME_GO ? "Go" : "clang or rustc";
    g_autofree char *remedy = g_strdup_printf("use the format %s, or sample a build by the compiler that will read "
                                              "the profile",
                                              profile_format_for(flavor)->name);
    return error_fail(error, ANNEAL_ERROR_INVALID, remedy,
                      "the binary was built by %s, which does not fit the format %s", compiler, format->name);
}

static void find_largest(const ProfileScope *scope, void *data)
{
    uint64_t *largest = data;
    *largest = MAX(*largest, scope->head);
    EACH_ITEM (const ProfileLine, line, scope->lines)
        *largest = MAX(*largest, line->count);
    EACH_ITEM (const ProfileCall, call, scope->calls)
        *largest = MAX(*largest, call->count);
}

GBytes *profile_format_write(const ProfileFormat *format, const Profile *profile, GError **error)
{
    if (!profile_format_accepts(format, profile->flavor, error))
        return NULL;
    uint64_t largest = 0;
    profile_each_scope(profile, find_largest, &largest);
    double factor = writer_scale_for(largest);
    g_autoptr(Profile) scaled = factor < 1 ? profile_scaled(profile, factor) : NULL;
    return format->from_profile(scaled ? scaled : profile, format->variant);
}

GBytes *profile_format_write_counts(const ProfileFormat *format, Counts *counts, const SymIndex *index, GError **error)
{
    if (counts_is_empty(counts)) {
        error_set(error, ANNEAL_ERROR_INVALID, "sample the program while it does its usual work",
                  "no samples fell in the binary");
        return NULL;
    }
    return format->from_counts(counts, index, error);
}

GBytes *profile_format_neutral(const ProfileFormat *format)
{
    if (format->neutral)
        return g_bytes_new_static(format->neutral, strlen(format->neutral));
    g_autoptr(Profile) empty = profile_new((ProfileFlavor){0});
    return format->from_profile(empty, format->variant);
}
