#include "service/stacks/views.h"

#include "service/access.h"
#include "service/history/history.h"
#include "service/ingest.h"
#include "service/stacks/selection.h"
#include "service/state.h"
#include "storage/pieces.h"
#include "storage/stack_views.h"

enum {
    MOST_STEPS = 400,
    MOST_STEPS_OF_A_BUILD = 60, /* each takes a read of its stacks */
    FEWEST_FITTED_STEPS = 5,
    LONGEST_TIMELINE_S = 10 * 366 * SECONDS_PER_DAY,
    /* A selection of many services or hosts has a row for each in every minute, so it turns to hours sooner. */
    LONGEST_WIDE_MINUTES_S = 3 * SECONDS_PER_HOUR,
};

static json_t *visible_services(Service *service, const Caller *caller, int64_t since, GError **error)
{
    g_autoptr(json_t) all = stack_views_services(service->db, since, error);
    if (!all || caller->sees_fleet)
        return g_steal_pointer(&all);
    g_autoptr(json_t) who = access_describe(service, caller, error);
    json_t *granted = who ? json_array() : NULL;
    JSON_FOR_EACH (name, who ? all : NULL)
        if (access_grants(who, json_string_value(name)))
            json_array_append(granted, name);
    return granted;
}

json_t *stacks_choices(Service *service, const Caller *caller, const StacksQuery *query, GError **error)
{
    g_autoptr(json_t) selection = stacks_query_parse(query, NULL, error);
    if (!selection || (query->service && !access_check_service(service, caller, query->service, error)) ||
        !ingest_catch_up(service, error))
        return NULL;
    /* A short period keeps the day's choices, since the next step may be to widen it. */
    int64_t since = MIN(json_int(selection, "since"), time(NULL) - SECONDS_PER_DAY);
    g_autoptr(json_t) services = visible_services(service, caller, since, error);
    if (!services)
        return NULL;
    g_autoptr(json_t) chosen = query->service       ? json_pack("[s]", query->service)
                               : caller->sees_fleet ? NULL
                                                    : json_incref(services);
    json_t *choices = stack_views_choices(service->db, chosen, since, caller_scope(caller), error);
    if (choices)
        json_object_set(choices, "services", services);
    return choices;
}

typedef struct {
    const json_t *selection;
    const char *event;
    bool by_host, is_wide;
    Horizons horizons;
} Timeline;

/* A batch counts at one moment, and usually holds a minute, so there is no finer step. */
static Steps steps_over(const Timeline *timeline, int64_t since, int64_t until)
{
    static const int64_t lengths[] = {60, 300, 3600, 21600, 86400};
    int64_t most = json_text(timeline->selection, "build_id") ? MOST_STEPS_OF_A_BUILD : MOST_STEPS;
    int64_t least = MAX((until - since) / most, horizons_resolution(&timeline->horizons, timeline->by_host, since));
    if (timeline->is_wide && until - since > LONGEST_WIDE_MINUTES_S)
        least = MAX(least, SECONDS_PER_HOUR);
    int64_t step = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(lengths) && step < MAX(least, 1); i++)
        step = lengths[i];
    return (Steps){since / step * step, (until + step - 1) / step * step, step};
}

static json_t *weigh(Service *service, const Timeline *timeline, Steps steps, GError **error)
{
    return stack_views_weights(service->db, timeline->event, timeline->selection, timeline->by_host, steps, error);
}

/* The database knows only each piece's whole weight, so a build's part of it is read from the stacks. */
static bool narrow_to_build(Service *service, const Timeline *timeline, Steps steps, json_t *weights, GError **error)
{
    g_autoptr(json_t) step = json_deep_copy(timeline->selection);
    for (size_t i = 0; json_text(step, "build_id") && i < json_array_size(weights); i++) {
        if (!json_integer_value(json_array_get(weights, i)))
            continue;
        json_int_t since = steps.since + (int64_t)i * steps.step_s;
        json_object_update_new(step, json_pack("{s:I, s:I}", "since", since, "until", since + steps.step_s));
        g_autoptr(StackSum) sum = stack_sum_new();
        if (!history_add_stacks(service, sum, SIDE_SELECTED, timeline->event, NULL, step, error))
            return false;
        uint64_t weight = 0;
        for (uint32_t node = 0; node < sum->tree.nodes->len; node++)
            weight_add(&weight, tree_node(&sum->tree, node)->weight[SIDE_SELECTED]);
        json_integer_set(json_array_get(weights, i), (json_int_t)weight);
    }
    return true;
}

/* Narrows the steps to where there are stacks, as long as that makes them finer. */
static bool fit(Service *service, const Timeline *timeline, Steps *steps, GError **error)
{
    for (int64_t before = INT64_MAX; steps->step_s < before;) {
        g_autoptr(json_t) weights = weigh(service, timeline, *steps, error);
        int64_t first = -1, end = 0;
        for (size_t i = 0; i < json_array_size(weights); i++) {
            if (json_integer_value(json_array_get(weights, i))) {
                first = first < 0 ? (int64_t)i : first;
                end = (int64_t)i + 1;
            }
        }
        if (first < 0)
            return weights != NULL;
        before = steps->step_s;
        *steps = steps_over(timeline, steps->since + first * before, steps->since + end * before);
    }
    if (steps->until - steps->since < FEWEST_FITTED_STEPS * steps->step_s)
        steps->since = steps->until - FEWEST_FITTED_STEPS * steps->step_s;
    return true;
}

json_t *stacks_timeline(Service *service, const Caller *caller, const StacksQuery *query, GError **error)
{
    g_autofree char *event = NULL;
    g_autoptr(json_t) selection = stacks_query_parse(query, &event, error);
    if (!selection || !access_check_service(service, caller, json_text(selection, "service"), error))
        return NULL;
    Timeline timeline = {selection, event, .by_host = pieces_are_by_host(&(PieceQuery){.filter = selection})};
    timeline.is_wide = !json_text(selection, "host") && (timeline.by_host || !json_text(selection, "service"));
    if (!ingest_catch_up(service, error) || !horizons_read(service->db, &timeline.horizons, error))
        return NULL;

    int64_t until = json_int(selection, "until") ? json_int(selection, "until") : time(NULL) + 1;
    int64_t since = CLAMP(json_int(selection, "since"), MAX(until - LONGEST_TIMELINE_S, 0), until - 1);
    Steps steps = steps_over(&timeline, since, until);
    if (!query->since && !fit(service, &timeline, &steps, error))
        return NULL;
    g_autoptr(json_t) weights = weigh(service, &timeline, steps, error);
    if (!weights || !narrow_to_build(service, &timeline, steps, weights, error))
        return NULL;
    return json_pack("{s:I, s:I, s:I, s:O}", "since", (json_int_t)steps.since, "until", (json_int_t)steps.until, "step",
                     (json_int_t)steps.step_s, "weights", weights);
}
