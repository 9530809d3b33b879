#include "pgo/compare.h"

#include <math.h>
#include <string.h>

#include "pgo/builder.h"
#include "pgo/outline.h"

/* Ratios up to harmless change nothing that a compiler decides; from total on, the old count is simply wrong. */
typedef struct {
    double harmless, total;
} Tolerance;

/* Compilers sort functions only into hot and cold, which lie orders of magnitude apart, so a mix of work that
 * swings with the time of day does not matter. Within a function they follow the ratios of lines more closely. */
static const Tolerance FUNCTION_TOLERANCE = {4, 16}, LINE_TOLERANCE = {2, 8};

/* Timer samples gather after slow instructions, and a rebuild moves those to other lines, and less often
 * to other functions. This widens the tolerance for lines, and its root that for functions. */
static const double POINTS_SLACK = 4;

/* A rebuild with the profile moves less than DRIFT_FLOOR. Noise shrinks with the root of the number of samples. */
static const double DRIFT_FLOOR = 0.1, DRIFT_NOISE = 5;

/* How badly, from 0 to 1, other underrates something whose share is own. */
static double surprise(double own, double other, Tolerance tolerance)
{
    if (own <= other * tolerance.harmless)
        return 0;
    if (own >= other * tolerance.total)
        return 1;
    return log(own / other / tolerance.harmless) / log(tolerance.total / tolerance.harmless);
}

/* A line that both outlines have. */
typedef struct {
    double own, other, surprise;
} LinePair;

static void collect_pair(const ProfileLine *own, const ProfileLine *other, void *pairs)
{
    g_array_append_vals(pairs, &(LinePair){(double)own->count, (double)other->count, 0}, 1);
}

static double shape_surprise(const ProfileScope *own, const ProfileScope *other, double slack)
{
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(LinePair));
    outline_each_common_line(own, other, collect_pair, list);
    LinePair sum = {0};
    EACH_ITEM (const LinePair, pair, list) {
        sum.own += pair->own;
        sum.other += pair->other;
    }
    if (sum.own == 0 || sum.other == 0)
        return 0;
    EACH_ITEM (LinePair, pair, list)
        pair->surprise = surprise(pair->own / sum.own, slack * pair->other / sum.other, LINE_TOLERANCE);

    /* A compiler merges equal code from many lines and names one of them for it, another in each build. So where the
     * code differs, a line's change is believed only if a neighbor shares it. */
    bool same_code = list->len == own->lines->len && list->len == other->lines->len;
    const LinePair *pairs = (const LinePair *)list->data;
    for (guint i = 0; i < list->len; i++) {
        double nearby = fmax(i > 0 ? pairs[i - 1].surprise : 0, i + 1 < list->len ? pairs[i + 1].surprise : 0);
        sum.surprise += pairs[i].own / sum.own * fmin(pairs[i].surprise, same_code ? 1 : nearby);
    }
    return sum.surprise;
}

/* The share of own's execution that other gets wrong. */
static double share_mistaken(const Outline *own, const Outline *other, double slack)
{
    double mistaken = 0;
    EACH_VALUE (const ProfileScope, function, own->flat->functions) {
        const ProfileScope *counterpart = outline_function(other, function->function);
        double share = outline_share(own, function->function);
        if (!counterpart || outline_source_differs(function, counterpart)) {
            mistaken += share;
            continue;
        }
        mistaken +=
            share * fmax(surprise(share, sqrt(slack) * outline_share(other, function->function), FUNCTION_TOLERANCE),
                         shape_surprise(function, counterpart, slack));
    }
    return mistaken;
}

static double share_of_points(const Profile *profile)
{
    return (double)profile->point_ns / fmax(1, (double)profile->point_ns + (double)profile->range_ns);
}

double profile_drift(const Profile *published, const Profile *candidate)
{
    if (!profile_flavor_equal(published->flavor, candidate->flavor))
        return 1;
    g_autoptr(Outline) before = outline_new(published);
    g_autoptr(Outline) after = outline_new(candidate);
    /* The candidate's alone counts, so that the first branch records after timer samples do show as a drift. */
    double slack = pow(POINTS_SLACK, share_of_points(candidate));
    return fmin(1, fmax(share_mistaken(after, before, slack), share_mistaken(before, after, slack)));
}

bool profile_drift_is_real(double drift, uint64_t candidate_samples)
{
    return candidate_samples && drift > DRIFT_FLOOR + DRIFT_NOISE / sqrt((double)candidate_samples);
}

double profile_match(const Profile *profile, const SymIndex *build)
{
    if (!profile_flavor_equal(profile->flavor, profile_flavor_of_build(sym_index_info(build))))
        return 0;
    g_autoptr(Outline) old = outline_new(profile);
    g_autoptr(Profile) idle = profile_build_idle(build, old->heaviest, NULL);
    if (!idle)
        return 0;
    g_autoptr(Outline) current = outline_new(idle);
    double matching = 0;
    EACH_VALUE (const ProfileScope, function, old->flat->functions) {
        const ProfileScope *counterpart = outline_function(current, function->function);
        if (counterpart && !outline_source_differs(function, counterpart))
            matching += outline_share(old, function->function);
    }
    return fmin(1, matching);
}

static void change_clear(void *change)
{
    g_free(((ProfileChange *)change)->function);
}

/* Code that was rewritten has moved by all of its share. */
static double movement(const ProfileChange *change)
{
    return change->source_changed ? fmax(change->share_before, change->share_after)
                                  : fabs(change->share_after - change->share_before);
}

static int compare_changes(const void *left, const void *right)
{
    const ProfileChange *a = left, *b = right;
    int order = COMPARE(movement(b), movement(a));
    return order ? order : strcmp(a->function, b->function);
}

static void add_change(GArray *changes, const Outline *before, const Outline *after, const char *name)
{
    const ProfileScope *old = outline_function(before, name), *current = outline_function(after, name);
    ProfileChange change = {NULL, outline_share(before, name), outline_share(after, name),
                            old && current && outline_source_differs(old, current)};
    if (movement(&change) > 0) {
        change.function = g_strdup(name);
        g_array_append_val(changes, change);
    }
}

GArray *profile_changes(const Profile *before, const Profile *after, size_t limit)
{
    g_autoptr(Outline) old = outline_new(before);
    g_autoptr(Outline) current = outline_new(after);
    GArray *changes = g_array_new(false, false, sizeof(ProfileChange));
    g_array_set_clear_func(changes, change_clear);
    EACH_VALUE (const ProfileScope, function, old->flat->functions)
        add_change(changes, old, current, function->function);
    EACH_VALUE (const ProfileScope, function, current->flat->functions) {
        if (!outline_function(old, function->function))
            add_change(changes, old, current, function->function);
    }
    g_array_sort(changes, compare_changes);
    return g_array_set_size(changes, MIN(changes->len, limit));
}
