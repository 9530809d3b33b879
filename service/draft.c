#include "service/draft.h"

#include <math.h>
#include <string.h>

#include "pgo/merge.h"
#include "service/debug_store.h"
#include "service/filter.h"
#include "service/profile_cache.h"
#include "service/state.h"
#include "service/sum_cache.h"
#include "storage/batches.h"
#include "symbolizer/parallel.h"

enum {
    MAX_MERGED_BUILDS = 16,
    PLAIN_SAMPLES_PER_TRACE = 16, /* a trace tells about as much as this many samples without one */
    /* The heaviest host counts for at most this many times the next, once the others have enough samples to tell. */
    HOST_CAP = 2,
    MIN_SAMPLES_OF_OTHER_HOSTS = 1000,
};

#define UNUSED_NO_DEBUG_INFO "in builds with no usable debug info"
#define UNUSED_OTHER_FLAVOR "in builds of another compiler or architecture"
#define UNUSED_FILTERED "excluded or not selected"
#define UNUSED_OLD "too old"
#define UNUSED_MINOR "in builds that ran too little to matter"
#define UNUSED_DAMAGED "in batches that were damaged in storage"
#define UNUSED_NO_COUNTS "without an address"

/* One build on its way into the draft. */
typedef struct {
    const Build *build;
    json_t *filter;
    GArray *hours;        /* BuildHour */
    int64_t samples;      /* in those hours */
    int64_t last_hour;    /* of those that pass the filter; 0 if none does */
    double heat;          /* its samples in the line's average day */
    double weight;        /* of its sum */
    int64_t retired_hour; /* last_hour, if that is before the line's last two days; else 0 */
    Sum *sum;
    HeldIndex *index;
    Profile *profile;
    ProfileUsage usage;
    GError *problem; /* why it has no profile */
    GError *failure; /* of a step */
} Part;

typedef struct {
    Service *service;
    const Name *name;
    const json_t *selector;
    char *user; /* of the stored sums */
    Draft *draft;
    const Build *newest; /* of the compatible builds, sampled or not */
    GPtrArray *parts;    /* newest first */
    int64_t first_hour, last_hour;
    bool may_lag;
} Drafter;

double draft_readiness(int64_t samples, int64_t traced)
{
    return MAX((double)traced, (double)samples / PLAIN_SAMPLES_PER_TRACE) / PROFILE_READY_TRACED_SAMPLES;
}

static void part_free(void *data)
{
    Part *part = data;
    json_decref(part->filter);
    g_clear_pointer(&part->hours, g_array_unref);
    sum_free(part->sum);
    held_index_release(part->index);
    profile_free(part->profile);
    g_clear_error(&part->problem);
    g_clear_error(&part->failure);
    g_free(part);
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

static void leave_out(Drafter *drafter, const char *reason, int64_t samples)
{
    tally_add(drafter->draft->unused, reason, (uint64_t)MAX(samples, 0));
}

static bool choose_builds(Drafter *drafter, const char *flavor, const GArray *builds, GError **error)
{
    g_autoptr(json_t) exclusions = names_exclusions(drafter->service->db, drafter->name, error);
    bool is_exact = draft_exact_format(flavor);
    for (guint i = 0; exclusions && i < builds->len; i++) {
        const Build *build = &g_array_index(builds, Build, i);
        g_autoptr(json_t) filter = filter_for_build(drafter->selector, exclusions, build->build_id);
        if (!filter) {
            leave_out(drafter, UNUSED_FILTERED, build->samples);
        } else if (!is_exact && (!build->flavor || g_strcmp0(build->flavor, flavor) != 0)) {
            leave_out(drafter, build->flavor ? UNUSED_OTHER_FLAVOR : UNUSED_NO_DEBUG_INFO, build->samples);
        } else {
            drafter->newest = drafter->newest ? drafter->newest : build;
            if (!build->last_hour)
                continue;
            g_ptr_array_add(drafter->parts,
                            g_memdup2(&(Part){.build = build, .filter = g_steal_pointer(&filter)}, sizeof(Part)));
            drafter->last_hour = MAX(drafter->last_hour, build->last_hour);
        }
    }
    if (json_int(drafter->selector, "until"))
        drafter->last_hour = MIN(drafter->last_hour, (json_int(drafter->selector, "until") - 1) / SECONDS_PER_HOUR);
    return exclusions != NULL;
}

static bool find_hours(Drafter *drafter, GError **error)
{
    int64_t oldest = (drafter->last_hour / HOURS_PER_DAY - WINDOW_DAYS + 1) * HOURS_PER_DAY;
    drafter->first_hour = drafter->last_hour;
    for (guint i = drafter->parts->len; i-- > 0;) {
        Part *part = drafter->parts->pdata[i];
        if (part->build->last_hour >= oldest) {
            part->hours =
                batches_build_hours(drafter->service->db, part->build->build_id, oldest, drafter->last_hour, error);
            if (!part->hours)
                return false;
        }
        for (guint j = 0; part->hours && j < part->hours->len; j++) {
            const BuildHour *hour = &g_array_index(part->hours, BuildHour, j);
            g_autoptr(json_t) filter = filter_for_hour(part->filter, hour->hour);
            part->samples += hour->samples;
            if (filter) {
                part->last_hour = hour->hour;
                drafter->first_hour = MIN(drafter->first_hour, hour->hour);
            }
        }
        leave_out(drafter, json_int(drafter->selector, "until") ? UNUSED_FILTERED : UNUSED_OLD,
                  part->build->samples - part->samples);
        if (!part->hours)
            g_ptr_array_remove_index(drafter->parts, i);
    }
    return true;
}

static SumRequest request_for(const Drafter *drafter, const Part *part, const json_t *filter)
{
    const DayWindow window = {drafter->first_hour, drafter->last_hour};
    return (SumRequest){part->build->build_id, filter,          part->hours, window, drafter->user,
                        part->retired_hour,    drafter->may_lag};
}

static void weigh_parts(Drafter *drafter)
{
    for (guint i = 0; i < drafter->parts->len; i++) {
        Part *part = drafter->parts->pdata[i];
        const SumRequest request = request_for(drafter, part, part->filter);
        part->heat = sum_cache_mean_samples(&request);
        part->retired_hour = day_window_is_old(request.window, part->last_hour) ? part->last_hour : 0;
        part->weight = part->retired_hour ? day_window_weight(request.window, part->retired_hour) : 1;
    }
}

/* Bounds the cost of a refresh for names that release many times a day. The newest build always stays. */
static void drop_minor_builds(Drafter *drafter)
{
    Part **parts = (Part **)drafter->parts->pdata;
    while (drafter->parts->len > MAX_MERGED_BUILDS) {
        guint least = 1;
        for (guint i = 2; i < drafter->parts->len; i++)
            least = parts[i]->heat <= parts[least]->heat ? i : least;
        leave_out(drafter, UNUSED_MINOR, parts[least]->samples);
        g_ptr_array_remove_index(drafter->parts, least);
    }
}

static Sum *sum_part(const Drafter *drafter, const Part *part, const json_t *filter, GError **error)
{
    const SumRequest request = request_for(drafter, part, filter);
    return sum_cache_average_day(drafter->service, &request, error);
}

/* Runs a step for every part, side by side. A step changes only its own part. */
static bool for_each_part(Drafter *drafter, ParallelJob *step, GError **error)
{
    parallel_run(drafter->parts->len, MIN(g_get_num_processors(), SUM_MAX_THREADS), step, drafter);
    for (guint i = 0; i < drafter->parts->len; i++) {
        Part *part = drafter->parts->pdata[i];
        if (part->failure) {
            g_propagate_error(error, g_steal_pointer(&part->failure));
            return false;
        }
    }
    return true;
}

static void step_sum(void *data, size_t number, unsigned worker G_GNUC_UNUSED)
{
    const Drafter *drafter = data;
    Part *part = drafter->parts->pdata[number];
    part->sum = sum_part(drafter, part, part->filter, &part->failure);
}

/* Returns the factor for the host that it names in the draft, or 1. */
static double find_dominant_host(Drafter *drafter)
{
    g_autoptr(Sum) all = sum_new();
    for (guint i = 0; i < drafter->parts->len; i++) {
        const Part *part = drafter->parts->pdata[i];
        sum_add_hosts(all->hosts, part->sum, part->weight);
    }
    HostShare heaviest = {0};
    uint64_t next_weight = 0, samples = 0;
    const char *name = NULL;
    GHashTableIter iter;
    gpointer host, value;
    for (g_hash_table_iter_init(&iter, all->hosts); g_hash_table_iter_next(&iter, &host, &value);) {
        const HostShare *share = value;
        samples += share->samples;
        next_weight = MAX(next_weight, MIN(share->weight, heaviest.weight));
        if (share->weight > heaviest.weight) {
            heaviest = *share;
            name = host;
        }
    }
    if (samples - heaviest.samples < MIN_SAMPLES_OF_OTHER_HOSTS || !next_weight ||
        heaviest.weight / HOST_CAP <= next_weight)
        return 1;
    drafter->draft->capped_host = g_strdup(name);
    return HOST_CAP * (double)next_weight / (double)heaviest.weight;
}

static bool cap_dominant_host(Drafter *drafter, GError **error)
{
    double factor = find_dominant_host(drafter);
    const char *host = drafter->draft->capped_host;
    for (guint i = 0; host && i < drafter->parts->len; i++) {
        Part *part = drafter->parts->pdata[i];
        if (!g_hash_table_contains(part->sum->hosts, host))
            continue;
        g_autoptr(json_t) only = json_deep_copy(part->filter), others = filter_except_host(part->filter, host);
        json_object_set_new(only, "host", json_string(host));
        g_autoptr(Sum) own = sum_part(drafter, part, only, error);
        Sum *rest = own ? sum_part(drafter, part, others, error) : NULL;
        if (!rest)
            return false;
        sum_absorb(rest, g_steal_pointer(&own), factor);
        sum_free(part->sum);
        part->sum = rest;
    }
    return true;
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
        leave_out(drafter, profile_drop_reason(drop), dropped);
        left -= dropped;
    }
    if (!part->profile) {
        leave_out(drafter, UNUSED_NO_COUNTS, left);
        return;
    }
    drafter->draft->range_ns += (double)usage->range_ns;
    drafter->draft->point_ns += (double)usage->point_ns;
    drafter->draft->used += left;
    drafter->draft->traced +=
        part->sum->samples ? llround((double)left * (double)part->sum->traced / (double)part->sum->samples) : 0;
}

static void step_resolve(void *data, size_t number, unsigned worker G_GNUC_UNUSED)
{
    const Drafter *drafter = data;
    Part *part = drafter->parts->pdata[number];
    Counts *counts = part->sum->counts;
    debug_store_open(drafter->service, part->build->build_id, drafter->name->owner, &part->index, &part->failure);
    if (!part->index || counts_is_empty(counts))
        return;
    const SymIndex *index = part->index->index;
    if (part->retired_hour)
        part->profile =
            profile_cache_build(drafter->service, drafter->user, counts, index, &part->usage, &part->problem);
    else
        part->profile = profile_build(counts, index, &part->usage, &part->problem);
}

static void account_part(Drafter *drafter, Part *part, bool is_exact)
{
    Draft *draft = drafter->draft;
    const Sum *sum = part->sum;
    draft->is_lagging |= sum->is_lagging;
    leave_out(drafter, UNUSED_DAMAGED, (int64_t)sum->unreadable);
    leave_out(drafter, UNUSED_FILTERED, part->samples - (int64_t)(sum->samples + sum->unreadable));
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
    g_autofree char *remedy = g_strdup_printf("see `anneal status %s`", name);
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
    if (!choose_builds(&drafter, flavor, builds, error) || !find_hours(&drafter, error))
        return NULL;
    weigh_parts(&drafter);
    drop_minor_builds(&drafter);
    if (!for_each_part(&drafter, step_sum, error) || !cap_dominant_host(&drafter, error) ||
        !for_each_part(&drafter, step_resolve, error) || !merge_parts(&drafter, draft_exact_format(flavor), error) ||
        !fit_to_newest_build(&drafter, error))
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
