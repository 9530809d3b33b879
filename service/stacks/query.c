#include "service/stacks/query.h"

#include <string.h>

#include "base/spelling.h"
#include "service/access.h"
#include "service/history/history.h"
#include "service/ingest.h"
#include "service/stacks/events.h"
#include "service/stacks/naming.h"
#include "service/stacks/selection.h"
#include "service/state.h"
#include "storage/stack_views.h"

enum { DEFAULT_WAIT_S = 10, MAX_WAIT_S = 600 };

typedef struct {
    const char *name, *media_type;
    GBytes *(*write)(const NamedStacks *stacks);
} Format;

static const Format formats[] = {
    {"folded", "text/plain; charset=utf-8", write_folded},
    {"pprof", "application/octet-stream", write_pprof},
    {"svg", "image/svg+xml", write_flame_graph},
    {"csv", "text/csv; charset=utf-8", write_functions_csv},
    {"csv-lines", "text/csv; charset=utf-8", write_lines_csv},
    {"json", "application/json", write_tree},
};

/* A query, parsed. */
typedef struct {
    json_t *selections[SIDES]; /* the base may be NULL */
    char *event;
    const char *group_key;
    const Format *format;
    guint64 wait_s;
} Plan;

static void plan_clear(Plan *plan)
{
    json_decref(plan->selections[SIDE_SELECTED]);
    json_decref(plan->selections[SIDE_BASE]);
    g_free(plan->event);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

void stacks_answer_clear(StacksAnswer *answer)
{
    g_bytes_unref(answer->bytes);
    g_free(answer->unnamed_path);
}

static bool parse_selections(const StacksQuery *query, Plan *plan, GError **error)
{
    const char *terms[][2] = {{"service", query->service}, {"host", query->host},   {"build_id", query->build_id},
                              {"job", query->job},         {"since", query->since}, {"until", query->until}};
    json_t *selection = plan->selections[SIDE_SELECTED] = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        if (!selection_set(selection, terms[i][0], terms[i][1], error))
            return false;
    g_autoptr(json_t) changes = json_object();
    if (!selection_set_all(selection, query->select, error) || !selection_set_all(changes, query->base, error))
        return false;
    if (query->base && !json_object_size(changes))
        return error_fail(error, ANNEAL_ERROR_USAGE, "say what differs, like host=web2 or since=2h,until=1h",
                          "the base is empty");
    if (query->base)
        plan->selections[SIDE_BASE] = selection_base(selection, changes);
    return selection_finish(selection, error) && (!query->base || selection_finish(plan->selections[SIDE_BASE], error));
}

static bool is_short_text(const char *text)
{
    return !text || (*text && strlen(text) <= EVENT_MAX_BYTES && g_utf8_validate(text, -1, NULL));
}

static bool parse(const StacksQuery *query, Plan *plan, GError **error)
{
    const char *names[G_N_ELEMENTS(formats) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        names[i] = formats[i].name;
        if (g_ascii_strcasecmp(names[i], query->format ? query->format : "folded") == 0)
            plan->format = &formats[i];
    }
    if (!plan->format) {
        g_autofree char *remedy = spelling_suggest(query->format ? query->format : "", names,
                                                   "choose folded, pprof, svg, csv, csv-lines or json");
        return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "stacks have no format '%s'", query->format);
    }
    if (!is_short_text(query->event) || !is_short_text(query->group_by))
        return error_fail(error, ANNEAL_ERROR_USAGE, NULL, "an event or a key to group by is 1 to %d bytes of UTF-8",
                          EVENT_MAX_BYTES);
    plan->wait_s = DEFAULT_WAIT_S;
    if (query->wait && !g_ascii_string_to_unsigned(query->wait, 10, 0, MAX_WAIT_S, &plan->wait_s, NULL))
        return error_fail(error, ANNEAL_ERROR_USAGE, NULL, "the wait is from 0 to %d seconds", MAX_WAIT_S);
    if (!parse_selections(query, plan, error))
        return false;
    plan->event = g_ascii_strdown(query->event ? query->event : EVENT_CPU, -1);
    bool has_service =
        json_text(plan->selections[SIDE_SELECTED], "service") || json_text(plan->selections[SIDE_BASE], "service");
    if (query->group_by)
        plan->group_key = strcmp(query->group_by, "none") == 0 ? NULL : query->group_by;
    else if (!has_service)
        plan->group_key = "service";
    return true;
}

json_t *stacks_query_parse(const StacksQuery *query, char **event, GError **error)
{
    g_auto(Plan) plan = {0};
    if (!parse(query, &plan, error))
        return NULL;
    if (event)
        *event = g_steal_pointer(&plan.event);
    return json_incref(plan.selections[SIDE_SELECTED]);
}

/* Borrows the strings, and ends with NULL. */
static const char **strings_of(const json_t *array)
{
    const char **strings = g_new0(const char *, json_array_size(array) + 1);
    for (size_t i = 0; i < json_array_size(array); i++)
        strings[i] = json_string_value(json_array_get(array, i));
    return strings;
}

static char *advise(const json_t *choices, const char *event, const json_t *selection)
{
    g_autofree const char **events = strings_of(json_object_get(choices, "events"));
    g_autofree const char **services = strings_of(json_object_get(choices, "services"));
    g_autofree char *event_list = g_strjoinv(", ", (char **)events);
    const char *service = json_text(selection, "service");
    int64_t last_hour = json_int(choices, "last_hour");
    if (!events[0])
        return g_strdup("none have arrived yet; run anneal-sampler on a host, or give it --stacks with a command");
    if (!g_strv_contains(events, event))
        return g_strdup_printf("the events so far are %s; `anneal profile --event %s` records this one", event_list,
                               event);
    const char *nearest = service && !last_hour ? spelling_nearest(service, services) : NULL;
    if (nearest)
        return g_strdup_printf("did you mean '%s'?", nearest);
    if (service && services[0] && !g_strv_contains(services, service) && !last_hour)
        return g_strdup_printf("there are stacks of other services, such as '%s'", services[0]);
    if (last_hour && (last_hour + 1) * SECONDS_PER_HOUR <= json_int(selection, "since")) {
        g_autofree char *start = selection_format_time(last_hour * SECONDS_PER_HOUR);
        return g_strdup_printf("the newest are older; try --since %s", start);
    }
    return g_strdup("`anneal hosts` shows the hosts and their services; a sampler uploads once a window has ended");
}

static bool fail_empty(Service *service, const Caller *caller, const char *event, const json_t *selection,
                       GError **error)
{
    g_autoptr(json_t) choices = stack_views_alternatives(service->db, event, json_text(selection, "service"), error);
    if (!choices)
        return false;
    if (!caller->sees_fleet)
        json_object_del(choices, "services");
    g_autofree char *remedy = advise(choices, event, selection), *words = selection_describe(selection);
    g_autofree char *since = selection_format_time(json_int(selection, "since"));
    g_autofree char *until = selection_format_time(json_int(selection, "until"));
    bool has_since = json_int(selection, "since"), has_until = json_int(selection, "until");
    return error_fail(error, ANNEAL_ERROR_NOT_FOUND, remedy, "there are no %s stacks for %s%s%s%s%s", event, words,
                      has_since ? " since " : "", has_since ? since : "", has_until ? " until " : "",
                      has_until ? until : "");
}

static char *describe(const json_t *selection, const StackSpan *span)
{
    if (!selection)
        return NULL;
    g_autofree char *words = selection_describe(selection);
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc(span->start_s);
    g_autoptr(GDateTime) end = g_date_time_new_from_unix_utc(span->end_s);
    bool is_one_day = span->start_s / SECONDS_PER_DAY == span->end_s / SECONDS_PER_DAY;
    g_autofree char *from = g_date_time_format(start, "%F %T"),
                    *to = g_date_time_format(end, is_one_day ? "%T" : "%F %T");
    return g_strdup_printf("%" G_GUINT64_FORMAT " samples · %s · %s to %s UTC", span->samples, words, from, to);
}

static uint64_t paths_with_inlined_calls(const Tree *tree, const Place *places)
{
    uint64_t paths = 0;
    for (uint32_t node = TREE_ROOT + 1; node < tree->nodes->len; node++)
        paths += places[tree_node(tree, node)->label].line_count;
    return paths;
}

static bool write_answer(const Plan *plan, const StackSum *sum, const Naming *naming, StacksAnswer *answer,
                         GError **error)
{
    const StackSpan *span = &sum->spans[SIDE_SELECTED];
    g_autofree char *selected = describe(plan->selections[SIDE_SELECTED], span);
    g_autofree char *base = describe(plan->selections[SIDE_BASE], &sum->spans[SIDE_BASE]);
    const NamedStacks named = {
        .tree = &sum->tree,
        .places = naming->places,
        .place_count = sum->frames->frames->len,
        .event = plan->event,
        .is_time = event_is_time(plan->event),
        .group_key = plan->group_key,
        .descriptions = {[SIDE_SELECTED] = selected, [SIDE_BASE] = base},
        .start_s = span->start_s,
        .end_s = span->end_s,
    };
    *answer =
        (StacksAnswer){plan->format->write(&named), plan->format->media_type, named.is_time ? "nanoseconds" : "events",
                       .samples = span->samples, .dropped = span->dropped};
    if (naming->most_unnamed) {
        answer->unnamed_path = g_strdup(naming->most_unnamed->path);
        answer->unnamed_build = naming->most_unnamed->id;
        answer->unnamed_share = naming->unnamed_share;
    }
    return answer->bytes ||
           error_fail(error, ANNEAL_ERROR_TOO_LARGE, "select one service or a shorter period, or choose another format",
                      "as %s, the selection takes more than %d MiB", plan->format->name, STACKS_MAX_OUTPUT_BYTES >> 20);
}

static bool check_services(Service *service, const Caller *caller, const Plan *plan, GError **error)
{
    for (Side side = 0; side < SIDES && plan->selections[side]; side++)
        if (!access_check_service(service, caller, json_text(plan->selections[side], "service"), error))
            return false;
    return true;
}

bool stacks_query(Service *service, const Caller *caller, const StacksQuery *query, StacksAnswer *answer,
                  GError **error)
{
    g_auto(Plan) plan = {0};
    if (!parse(query, &plan, error) || !check_services(service, caller, &plan, error) ||
        !ingest_catch_up(service, error))
        return false;
    g_autoptr(StackSum) sum = stack_sum_new();
    for (Side side = 0; side < SIDES && plan.selections[side]; side++) {
        if (!history_add_stacks(service, sum, side, plan.event, plan.group_key, plan.selections[side], error))
            return false;
        if (!sum->spans[side].samples)
            return fail_empty(service, caller, plan.event, plan.selections[side], error);
    }
    g_autoptr(Naming) naming =
        naming_new(service, sum, caller_scope(caller), plan.group_key != NULL, (unsigned)plan.wait_s, error);
    return naming && history_check_paths(paths_with_inlined_calls(&sum->tree, naming->places), error) &&
           write_answer(&plan, sum, naming, answer, error);
}
