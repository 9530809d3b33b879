#include "service/draft_parts.h"

#include "service/filter.h"
#include "service/side_by_side.h"
#include "service/state.h"
#include "service/sum_cache.h"

/* The heaviest host counts for at most HOST_CAP times the next, once the others have enough samples to tell. */
enum { HOST_CAP = 2, MIN_SAMPLES_OF_OTHER_HOSTS = 1000 };

#define UNUSED_NO_DEBUG_INFO "in builds with no usable debug info"
#define UNUSED_OTHER_FLAVOR "in builds of another compiler or architecture"
#define UNUSED_OLD "too old"
#define UNUSED_MINOR "in builds that ran too little to matter"

void part_free(void *data)
{
    Part *part = data;
    json_decref(part->filter);
    g_clear_pointer(&part->hours, g_array_unref);
    sum_free(part->sum);
    held_index_release(part->index);
    profile_free(part->profile);
    g_clear_error(&part->problem);
    g_free(part);
}

void drafter_leave_out(Drafter *drafter, const char *reason, int64_t samples)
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
            drafter_leave_out(drafter, UNUSED_FILTERED, build->samples);
        } else if (!is_exact && (!build->flavor || g_strcmp0(build->flavor, flavor) != 0)) {
            drafter_leave_out(drafter, build->flavor ? UNUSED_OTHER_FLAVOR : UNUSED_NO_DEBUG_INFO, build->samples);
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
        drafter_leave_out(drafter, json_int(drafter->selector, "until") ? UNUSED_FILTERED : UNUSED_OLD,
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
        drafter_leave_out(drafter, UNUSED_MINOR, parts[least]->samples);
        g_ptr_array_remove_index(drafter->parts, least);
    }
}

static Sum *sum_part(const Drafter *drafter, const Part *part, const json_t *filter, GError **error)
{
    const SumRequest request = request_for(drafter, part, filter);
    return sum_cache_average_day(drafter->service, &request, error);
}

static bool step_sum(void *data, size_t number, unsigned worker G_GNUC_UNUSED, GError **error)
{
    const Drafter *drafter = data;
    Part *part = drafter->parts->pdata[number];
    part->sum = sum_part(drafter, part, part->filter, error);
    return part->sum != NULL;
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

bool drafter_sum_parts(Drafter *drafter, const char *flavor, const GArray *builds, GError **error)
{
    if (!choose_builds(drafter, flavor, builds, error) || !find_hours(drafter, error))
        return false;
    weigh_parts(drafter);
    drop_minor_builds(drafter);
    return side_by_side(drafter->parts->len, drafter->parts->len, step_sum, drafter, error) &&
           cap_dominant_host(drafter, error);
}
