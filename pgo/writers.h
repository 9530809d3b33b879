/* What the table of formats in format.c points to, and what those writers share. */
#pragma once

#include "pgo/model.h"

GBytes *write_llvm_binary(const Profile *profile, unsigned variant);
GBytes *write_llvm_text(const Profile *profile, unsigned variant);
GBytes *write_gcc(const Profile *profile, unsigned release);
GBytes *write_go(const Profile *profile, unsigned variant);

enum { ORDER_SYMBOLS, ORDER_SECTIONS, ORDER_SCRIPT };
GBytes *write_order(const Profile *profile, unsigned variant);

GBytes *write_bolt(Counts *counts, const SymIndex *index, GError **error);
GBytes *write_bolt_samples(Counts *counts, const SymIndex *index, GError **error);
GBytes *write_counts(Counts *counts, const SymIndex *index, GError **error);

/* The factor, at most 1, that brings counts up to this one within what compilers can add up. */
double writer_scale_for(uint64_t largest);

/* Fixed-width fields are little-endian. */
void put_u32(GString *out, uint32_t value);
void put_u64(GString *out, uint64_t value);
void put_uleb128(GString *out, uint64_t value);

/* The calls at a line. Start *next at 0 and go through the scope's lines in order. */
typedef struct {
    const ProfileCall *calls;
    guint count;
} LineCalls;

LineCalls writer_calls_at(const ProfileScope *scope, const ProfileLine *line, guint *next);

/* The histogram of line counts from which LLVM and GCC 16 take their thresholds for hot and cold. */
enum { SUMMARY_CUTOFFS = 16 };

typedef struct {
    uint32_t cutoff; /* a share of the total, in millionths */
    uint64_t least;  /* the smallest of the largest counts that reach it */
    uint64_t lines;  /* how many those are */
} SummaryEntry;

typedef struct {
    uint64_t total, largest, largest_head, lines, functions;
    SummaryEntry entries[SUMMARY_CUTOFFS];
} Summary;

Summary summary_of(const Profile *profile);
