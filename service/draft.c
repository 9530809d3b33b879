#include "service/draft.h"

#include <math.h>
#include <string.h>

#include "base/spelling.h"
#include "pgo/merge.h"
#include "service/debug_store.h"
#include "service/draft_parts.h"
#include "service/filter.h"
#include "service/profile_cache.h"
#include "service/side_by_side.h"
#include "service/state.h"

enum { PLAIN_SAMPLES_PER_TRACE = 16 }; /* a trace tells about as much as this many samples without one */

#define UNUSED_DAMAGED "in batches that were damaged in storage"
#define UNUSED_NO_COUNTS "without an address"

double draft_readiness(int64_t samples, int64_t traced)
{
    return MAX((double)traced, (double)samples / PLAIN_SAMPLES_PER_TRACE) / PROFILE_READY_TRACED_SAMPLES;
}

void draft_free(Draft *draft)
{
    if (!draft)
        return;
    profile_free(draft->profile);
    counts_free(draft->counts);
    held_index_release(draft->index);
    g_clear_error(&draft->problem);
    g_array_unref(draft->unused);
    json_decref(draft->builds);
    g_free(draft->capped_host);
    g_free(draft);
}

GArray *draft_builds(Service *service, const Name *name, const json_t *selector, GError **error)
{
    return names_builds(service->db, name, json_text(selector, "build_id"), json_text(selector, "release"), error);
}

const ProfileFormat *draft_exact_format(const char *flavor)
{
    const ProfileFormat *format = flavor ? profile_format_parse(flavor, NULL) : NULL;
    return format && format->from_counts ? format : NULL;
}

/* Shares out a part's samples as its CPU time went. */
static void account_usage(Drafter *drafter, const Part *part, const ProfileUsage *usage)
{
    double total_ns = (double)usage->range_ns + (double)usage->point_ns;
    for (int drop = 0; drop < PROFILE_DROP_KINDS; drop++)
        total_ns += (double)usage->dropped_ns[drop];
    int64_t left = (int64_t)part->sum->samples;
    for (int drop = 0; drop < PROFILE_DROP_KINDS && total_ns > 0; drop++) {
        int64_t dropped = MIN(left, llround((double)part->sum->samples * (double)usage->dropped_ns[drop] / total_ns));
        drafter_leave_out(drafter, profile_drop_reason(drop), dropped);
        left -= dropped;
    }
    if (!part->profile) {
        drafter_leave_out(drafter, UNUSED_NO_COUNTS, left);
        return;
    }
    drafter->draft->range_ns += (double)usage->range_ns;
    drafter->draft->point_ns += (double)usage->point_ns;
    drafter->draft->used += left;
    drafter->draft->traced +=
        part->sum->samples ? llround((double)left * (double)part->sum->traced / (double)part->sum->samples) : 0;
}

static bool step_resolve(void *data, size_t number, unsigned worker G_GNUC_UNUSED, GError **error)
{
    const Drafter *drafter = data;
    Part *part = drafter->parts->pdata[number];
    Counts *counts = part->sum->counts;
    if (!debug_store_open(drafter->service, part->build->build_id, drafter->name->owner, &part->index, error))
        return false;
    if (!part->index || counts_is_empty(counts))
        return true;
    const SymIndex *index = part->index->index;
    if (part->retired_hour)
        part->profile =
            profile_cache_build(drafter->service, drafter->user, counts, index, &part->usage, &part->problem);
    else
        part->profile = profile_build(counts, index, &part->usage, &part->problem);
    return true;
}

static void account_part(Drafter *drafter, Part *part, bool is_exact)
{
    Draft *draft = drafter->draft;
    const Sum *sum = part->sum;
    draft->is_lagging |= sum->is_lagging;
    drafter_leave_out(drafter, UNUSED_DAMAGED, (int64_t)sum->unreadable);
    drafter_leave_out(drafter, UNUSED_FILTERED, part->samples - (int64_t)(sum->samples + sum->unreadable));
    if (is_exact) {
        draft->used = (int64_t)sum->samples;
        draft->traced = (int64_t)sum->traced;
        draft->index = g_steal_pointer(&part->index);
        return;
    }
    account_usage(drafter, part, &part->usage);
    if (part->problem && !draft->problem)
        error_set(&draft->problem, ANNEAL_ERROR_NOT_FOUND, error_remedy(part->problem), "%s has no profile: %s",
                  drafter->name->text, part->problem->message);
}

static bool merge_parts(Drafter *drafter, bool is_exact, GError **error)
{
    Draft *draft = drafter->draft;
    ProfilePart profiles[MAX_MERGED_BUILDS];
    size_t count = 0;
    double total_weight = 0;
    for (guint i = 0; i < drafter->parts->len; i++) {
        Part *part = drafter->parts->pdata[i];
        account_part(drafter, part, is_exact);
        double weight = part->weight * (double)sum_weight_of(part->sum->counts);
        if (part->profile)
            profiles[count++] = (ProfilePart){part->profile, part->weight};
        if (is_exact && weight > 0)
            draft->counts = g_steal_pointer(&part->sum->counts);
        if (part->profile || draft->counts) {
            total_weight += weight;
            json_array_append_new(draft->builds, json_pack("{s:s, s:s?, s:f}", "build_id", part->build->build_id,
                                                           "release", part->build->release, "share", weight));
        }
    }
    JSON_FOR_EACH (build, draft->builds)
        json_object_set_new(build, "share", json_real(json_double(build, "share") / total_weight));
    if (count == 0)
        return true;
    g_clear_error(&draft->problem);
    g_autoptr(Profile) merged = count > 1 ? profile_merge(profiles, count, error) : NULL;
    if (count > 1 && !merged)
        return false;
    draft->profile = profile_trim(merged ? merged : profiles[0].profile);
    return true;
}

/* Moves the counts to where the newest build has its lines, since the next build will be most like that one. */
static bool fit_to_newest_build(Drafter *drafter, GError **error)
{
    Draft *draft = drafter->draft;
    if (!draft->profile)
        return true;
    /* Once it has enough samples of its own, merging has already let it win. */
    const Part *first = drafter->parts->pdata[0];
    if (first->build == drafter->newest &&
        (drafter->parts->len == 1 || draft_readiness((int64_t)first->sum->samples, (int64_t)first->sum->traced) >= 1))
        return true;
    g_autoptr(HeldIndex) held = NULL;
    if (!debug_store_open(drafter->service, drafter->newest->build_id, drafter->name->owner, &held, error))
        return false;
    if (held) {
        g_autoptr(Profile) unfitted = draft->profile;
        draft->profile = profile_fit(unfitted, held->index);
    }
    return true;
}

/* Any key of a selector that is not one of ours is taken for a label, so a slip selects nothing. */
static char *remedy_for_unused(const Drafter *drafter)
{
    static const char *const own_keys[] = {"service", "host", "since", "until", NULL};
    json_t *labels = json_object_get(drafter->selector, "labels");
    for (void *at = json_object_iter(labels); at; at = json_object_iter_next(labels, at)) {
        const char *meant = spelling_nearest(json_object_iter_key(at), own_keys);
        if (meant)
            return g_strdup_printf("did you mean to select by '%s'?", meant);
    }
    return g_strdup_printf("see `anneal status %s`", drafter->name->text);
}

static void explain_emptiness(Drafter *drafter)
{
    Draft *draft = drafter->draft;
    const char *name = drafter->name->text;
    if (draft->received == 0) {
        error_set(&draft->problem, ANNEAL_ERROR_NOT_FOUND,
                  "run it under `anneal-sampler -- COMMAND`; `anneal status` shows which builds were sampled",
                  "%s has no profile, since no samples of %s have arrived", name,
                  json_object_size(drafter->selector) ? "what was selected" : "its builds");
        return;
    }
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (guint i = 0; i < draft->unused->len; i++) {
        const Tally *line = &g_array_index(draft->unused, Tally, i);
        g_string_append_printf(reasons, "%s%" G_GUINT64_FORMAT " are %s", i ? ", " : "", line->count, line->reason);
    }
    g_autofree char *remedy = remedy_for_unused(drafter);
    error_set(&draft->problem, ANNEAL_ERROR_NOT_FOUND, remedy, "%s has no profile, since of its samples %s", name,
              reasons->str);
}

static Draft *make(Service *service, const Name *name, const char *flavor, const json_t *selector, const GArray *builds,
                   bool may_lag, GError **error)
{
    g_autoptr(Draft) draft = g_new0(Draft, 1);
    draft->unused = tally_new();
    draft->builds = json_array();
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(part_free);
    g_autofree char *selection = selector_text(selector);
    g_autofree char *user = g_strconcat(name->text, " ", selection, NULL);
    Drafter drafter = {service, name, selector, user, draft, .parts = parts, .may_lag = may_lag};
    if (!drafter_sum_parts(&drafter, flavor, builds, error) ||
        !side_by_side(parts->len, parts->len, step_resolve, &drafter, error) ||
        !merge_parts(&drafter, draft_exact_format(flavor), error) || !fit_to_newest_build(&drafter, error))
        return NULL;
    draft->received = draft->used + (int64_t)tally_total(draft->unused);
    if (!draft->profile && !draft->counts && !draft->problem)
        explain_emptiness(&drafter);
    return g_steal_pointer(&draft);
}

Draft *draft_make(Service *service, const Name *name, const char *flavor, const json_t *selector, const GArray *builds,
                  GError **error)
{
    return make(service, name, flavor, selector, builds, false, error);
}

Draft *draft_make_from_roll_ups(Service *service, const Name *name, const char *flavor, const json_t *selector,
                                const GArray *builds, GError **error)
{
    return make(service, name, flavor, selector, builds, true, error);
}
