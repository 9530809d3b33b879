/* Moves a profile's counts to where their lines are in a newer build. There is no source to compare, but the columns
 * in which a line has code, and its distance from its neighbors, are nearly as telling as its text. */
#include <stdlib.h>

#include "pgo/builder.h"
#include "pgo/merge.h"
#include "pgo/outline.h"

enum {
    SAME_COLUMNS = 4, /* the score of two lines with the same columns; fewer in common score less */
    SAME_NEIGHBOR = 4,
    LEAST_SCORE = 6,       /* columns alone match by chance too often */
    MOST_PAIRS = 64 << 20, /* two functions of 8,000 lines of code each; larger ones stay as they are */
};

typedef struct {
    const ProfileLine *lines;
    guint length;
} Lines;

static Lines lines_of(const ProfileScope *outline)
{
    return (Lines){(const ProfileLine *)outline->lines->data, outline->lines->len};
}

/* step is 1 or -1. */
static bool neighbors_agree(Lines old, guint i, Lines current, guint j, int step)
{
    guint old_next = i + step, current_next = j + step;
    return old_next < old.length && current_next < current.length &&
           (old.lines[old_next].columns & current.lines[current_next].columns) &&
           old.lines[old_next].at.offset - old.lines[i].at.offset ==
               current.lines[current_next].at.offset - current.lines[j].at.offset;
}

/* How surely two lines are the same one; 0 if they should not be paired. */
static uint32_t score_pair(Lines old, guint i, Lines current, guint j)
{
    uint64_t a = old.lines[i].columns, b = current.lines[j].columns;
    if (!(a & b))
        return 0;
    uint32_t score = SAME_NEIGHBOR * (neighbors_agree(old, i, current, j, -1) + neighbors_agree(old, i, current, j, 1));
    score += SAME_COLUMNS * __builtin_popcountll(a & b) / __builtin_popcountll(a | b);
    score += a == b ? __builtin_popcountll(a) - 1 : 0;
    return score >= LEAST_SCORE ? score : 0;
}

typedef enum { SKIP_OLD, SKIP_CURRENT, PAIR } Move;

/* The pairing, in order, with the highest total score. Returns for each old line how far it moved, if paired[i]. */
static int32_t *align(Lines old, Lines current, bool *paired)
{
    g_autofree uint8_t *moves = g_malloc0((size_t)old.length * current.length);
    g_autofree uint32_t *best = g_new0(uint32_t, current.length + 1);
    for (guint i = 0; i < old.length; i++) {
        uint32_t diagonal = 0;
        for (guint j = 0; j < current.length; j++) {
            uint32_t score = score_pair(old, i, current, j), above = best[j + 1], skipping = MAX(above, best[j]);
            bool pairs = score && diagonal + score > skipping;
            moves[(size_t)i * current.length + j] = pairs ? PAIR : above >= best[j] ? SKIP_OLD : SKIP_CURRENT;
            best[j + 1] = pairs ? diagonal + score : skipping;
            diagonal = above;
        }
    }
    int32_t *shifts = g_new0(int32_t, old.length);
    for (guint i = old.length, j = current.length; i && j;) {
        Move move = moves[(size_t)(i - 1) * current.length + (j - 1)];
        i -= move != SKIP_CURRENT;
        j -= move != SKIP_OLD;
        if (move == PAIR) {
            paired[i] = true;
            shifts[i] = (int32_t)(current.lines[j].at.offset - old.lines[i].at.offset);
        }
    }
    return shifts;
}

static int compare_offset_with_line(const void *offset, const void *line)
{
    return COMPARE(*(const uint32_t *)offset, ((const ProfileLine *)line)->at.offset);
}

static bool has_like_line(Lines lines, const ProfileLine *line, int32_t shift)
{
    uint32_t offset = line->at.offset + shift;
    const ProfileLine *other = bsearch(&offset, lines.lines, lines.length, sizeof *line, compare_offset_with_line);
    return other && (other->columns & line->columns);
}

/* An unpaired line moves with the paired ones around it. Where those part ways there was an edit, and it keeps a place
 * only if one of the two shifts finds it a line like itself. Returns how many lines found such a one. */
static guint map_lines(Lines old, Lines current, GHashTable *offsets)
{
    g_autofree bool *paired = g_new0(bool, old.length);
    g_autofree int32_t *shifts = align(old, current, paired);
    guint found = 0, next_paired = 0;
    int32_t before = 0;
    for (guint i = 0; i < old.length; i++) {
        const ProfileLine *line = &old.lines[i];
        while (next_paired < old.length && (next_paired < i || !paired[next_paired]))
            next_paired++;
        before = paired[i] ? shifts[i] : before;
        int32_t after = next_paired < old.length ? shifts[next_paired] : before;
        bool like_before = has_like_line(current, line, before);
        bool like_after = has_like_line(current, line, after);
        found += like_before || like_after;
        if (like_before || like_after || before == after) {
            uint32_t offset = (line->at.offset + (like_before ? before : after)) & OFFSET_MASK;
            g_hash_table_insert(offsets, GUINT_TO_POINTER(line->at.offset), GUINT_TO_POINTER(offset));
        }
    }
    return found;
}

/* A table from old offsets to new ones, or NULL if the function is best left as it is. */
static GHashTable *map_function(Lines old, Lines current)
{
    if (!old.length || !current.length || (uint64_t)old.length * current.length > MOST_PAIRS)
        return NULL;
    guint in_place = 0;
    for (guint i = 0; i < old.length; i++)
        in_place += has_like_line(current, &old.lines[i], 0);
    /* Builds of the same source keep slightly different lines, which must move nothing. */
    guint enough = in_place + in_place / 20 + 2;
    if (enough > MIN(old.length, current.length))
        return NULL;
    g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
    return map_lines(old, current, offsets) >= enough ? g_steal_pointer(&offsets) : NULL;
}

typedef struct {
    Profile *result;
    GHashTable *maps; /* the name of each function that moves to its table of offsets */
} Fitter;

/* Returns false if the place is gone. */
static bool move_location(GHashTable *offsets, const ProfileScope *scope, Location *at)
{
    void *offset = GUINT_TO_POINTER(at->offset);
    bool stays =
        !offsets || scope_is_line_zero(scope, *at) || g_hash_table_lookup_extended(offsets, offset, NULL, &offset);
    at->offset = GPOINTER_TO_UINT(offset);
    return stays;
}

static void fit_scope(const Fitter *fitter, ProfileScope *into, const ProfileScope *from)
{
    GHashTable *offsets = g_hash_table_lookup(fitter->maps, from->function);
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(ProfileLine));
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(ProfileCall));
    ProfileScope moved = {.start_line = from->start_line, .total = from->total, .lines = lines, .calls = calls};
    EACH_ITEM (const ProfileLine, line, from->lines) {
        ProfileLine copy = *line;
        if (offsets && move_location(offsets, from, &copy.at))
            *scope_line(&moved, copy.at) = copy;
    }
    EACH_ITEM (const ProfileCall, call, from->calls) {
        Location at = call->at;
        if (offsets && move_location(offsets, from, &at))
            scope_add_call(&moved, at, call->callee, call->count);
    }
    scope_add_body(fitter->result, into, offsets ? &moved : from, 1);

    EACH_INLINED (child, from) {
        ProfileScope call = *child;
        if (move_location(offsets, from, &call.at)) {
            fit_scope(fitter, scope_counterpart(fitter->result, into, from, &call), child);
        } else if (child->total) {
            /* The call is gone from here, but what was learned of the callee still holds. */
            ProfileScope *callee = profile_function(fitter->result, profile_intern(fitter->result, child->function));
            callee->head = saturating_add(callee->head, scope_entry_count(child));
            fit_scope(fitter, callee, child);
        }
    }
}

static void find_maps(GHashTable *maps, const Outline *old, const SymIndex *build)
{
    g_autoptr(Profile) idle = profile_build_idle(build, old->heaviest, NULL);
    if (!idle)
        return;
    g_autoptr(Outline) current = outline_new(idle);
    EACH_VALUE (const ProfileScope, function, old->flat->functions) {
        const ProfileScope *counterpart = outline_function(current, function->function);
        GHashTable *offsets = counterpart ? map_function(lines_of(function), lines_of(counterpart)) : NULL;
        if (offsets)
            g_hash_table_insert(maps, (char *)function->function, offsets);
    }
}

Profile *profile_fit(const Profile *profile, const SymIndex *build)
{
    g_autoptr(Outline) old = outline_new(profile);
    g_autoptr(GHashTable) maps =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
    if (!scheme_has_probes(profile->flavor.scheme) &&
        profile_flavor_equal(profile->flavor, profile_flavor_of_build(sym_index_info(build))))
        find_maps(maps, old, build);

    Fitter fitter = {profile_new(profile->flavor), maps};
    profile_add_time(fitter.result, profile, 1);
    EACH_VALUE (const ProfileScope, function, profile->functions) {
        ProfileScope *into = profile_function(fitter.result, profile_intern(fitter.result, function->function));
        into->head = saturating_add(into->head, function->head);
        fit_scope(&fitter, into, function);
    }
    EACH_VALUE (const ProfileSymbol, symbol, profile->symbols)
        profile_add_symbol(fitter.result, symbol, 1);
    return fitter.result;
}
