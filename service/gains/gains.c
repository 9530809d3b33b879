#include "service/gains/gains.h"

#include <string.h>

#include "service/gains/check.h"
#include "service/gains/comparison.h"
#include "service/ingest.h"
#include "service/registry.h"
#include "service/state.h"
#include "service/workers.h"
#include "storage/audit.h"
#include "storage/gains.h"
#include "storage/work.h"

enum { MAX_COMPARISONS = 20 };

static const double DEFAULT_TOLERANCE = 0.01;

static void add_pair(GArray *pairs, const json_t *base, const json_t *build)
{
    if (base && base != build && pairs->len < MAX_COMPARISONS)
        g_array_append_vals(pairs, &(Pair){base, build}, 1);
}

static void add_pairs_of(GArray *pairs, const json_t *all, const json_t *build, const json_t *against)
{
    add_pair(pairs, against ? against : contenders_baseline_of(all, build), build);
    add_pair(pairs, against ? NULL : contenders_before(all, build), build);
}

/* The subject's come first. Unless it was asked for, those of the earlier builds that were measured follow. */
static GArray *choose_pairs(const json_t *all, const json_t *subject, const json_t *against, bool with_others)
{
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(Pair));
    if (subject)
        add_pairs_of(pairs, all, subject, against);
    JSON_FOR_EACH (build, with_others ? all : NULL)
        if (pairs->len < MAX_COMPARISONS && build != subject && contender_has_data(build) &&
            !contenders_is_baseline(all, build))
            add_pairs_of(pairs, all, build, against);
    return pairs;
}

/* Functions are looked for in so many of the first. */
static json_t *compare_all(Service *service, const Name *name, const GArray *pairs, guint with_functions,
                           GError **error)
{
    g_autoptr(json_t) comparisons = json_array();
    for (guint i = 0; i < pairs->len; i++) {
        json_t *comparison = comparison_make(service, name, g_array_index(pairs, Pair, i), i < with_functions, error);
        if (json_array_append_new(comparisons, comparison) != 0)
            return NULL;
    }
    return g_steal_pointer(&comparisons);
}

static bool parse_tolerance(const char *text, double *tolerance, GError **error)
{
    char *end = NULL;
    *tolerance = text ? g_ascii_strtod(text, &end) : DEFAULT_TOLERANCE;
    return !text || (*text && !*end && *tolerance >= 0 && *tolerance < 1) ||
           error_fail(error, ANNEAL_ERROR_USAGE, "0.02 allows a loss of 2%", "'%.40s' is not a tolerance", text);
}

static bool find(const json_t *all, const char *text, const json_t **contender, GError **error)
{
    if (text)
        *contender = contenders_find(all, text, error);
    return !text || *contender;
}

json_t *gains_of_name(Service *service, const Name *name, const GainsQuery *query, GError **error)
{
    double tolerance;
    if (!parse_tolerance(query->tolerance, &tolerance, error) || !ingest_catch_up(service, error))
        return NULL;
    g_autoptr(json_t) all = gains_contenders(service->db, name, error);
    const json_t *subject = contenders_newest(all), *against = NULL;
    if (!all || !find(all, query->release, &subject, error) || !find(all, query->against, &against, error))
        return NULL;
    if (query->release && subject == against) {
        error_set(error, ANNEAL_ERROR_USAGE, "name one of them by its build-id", "both are the same build");
        return NULL;
    }
    g_autoptr(GArray) pairs = choose_pairs(all, subject, against, !query->release);
    g_autoptr(json_t) comparisons = compare_all(service, name, pairs, query->release ? pairs->len : 1, error);
    g_autoptr(json_t) work = comparisons ? work_source(service->db, name, error) : NULL;
    json_t *reports = work ? gains_list_reports(service->db, name, error) : NULL;
    return reports
               ? json_pack("{s:s, s:O, s:O, s:o, s:o}", "name", name->text, "work", work, "comparisons", comparisons,
                           "check", check_judge(name->text, subject, pairs, comparisons, tolerance), "reports", reports)
               : NULL;
}

bool gains_refresh(Service *service, const char *name_text, GError **error)
{
    Name name;
    g_autoptr(json_t) all = names_find(service->db, name_text, OWNER_ANY, &name, error)
                                ? gains_contenders(service->db, &name, error)
                                : NULL;
    g_autoptr(GArray) pairs = choose_pairs(all, NULL, NULL, true);
    g_autoptr(json_t) comparisons = all ? compare_all(service, &name, pairs, 2, error) : NULL;
    return comparisons != NULL;
}

bool gains_sweep(Service *service, const char *subject G_GNUC_UNUSED, GError **error)
{
    return work_sweep(service->db, error);
}

/* Leaves *build NULL for a release that has no build yet. */
static bool find_reported(const json_t *all, const char *build_id, const char *release, const json_t **build,
                          GError **error)
{
    if (build_id)
        return find(all, build_id, build, error);
    if (!release || !*release)
        return error_fail(error, ANNEAL_ERROR_USAGE, "give its release or its build-id", "the report names no build");
    JSON_FOR_EACH (contender, all) {
        if (g_strcmp0(json_text(contender, "release"), release) != 0 || !json_text(contender, "build_id"))
            continue;
        if (*build)
            return error_fail(error, ANNEAL_ERROR_CONFLICT, "say which was timed, with --binary or --build-id",
                              "release %s has several builds, such as %.12s and %.12s", release,
                              json_text(*build, "build_id"), json_text(contender, "build_id"));
        *build = contender;
    }
    return true;
}

json_t *gains_report(Service *service, const Name *name, const char *build_id, GBytes *file,
                     const ReportOptions *options, GError **error)
{
    const json_t *build = NULL;
    g_autoptr(json_t) all =
        registry_check_label("release", options->release, error) ? gains_contenders(service->db, name, error) : NULL;
    if (!all || !find_reported(all, build_id, options->release, &build, error))
        return NULL;
    ReportOptions chosen = *options;
    chosen.release = options->release ? options->release : json_text(build, "release");
    g_autoptr(json_t) report = report_parse(file, &chosen, error);
    int64_t id;
    bool is_new;
    if (!report ||
        !gains_add_report(service->db, name, json_text(build, "build_id"), chosen.release, report, &id, &is_new, error))
        return NULL;
    workers_wake(service);
    json_object_update_new(report, json_pack("{s:I, s:b, s:s?, s:s?}", "id", (json_int_t)id, "duplicate", !is_new,
                                             "release", chosen.release, "build_id", json_text(build, "build_id")));
    return g_steal_pointer(&report);
}

json_t *gains_withdraw_report(Service *service, const Caller *caller, const Name *name, const char *id, GError **error)
{
    gint64 number;
    int64_t removed = 0;
    g_autoptr(Db) transaction = db_begin(service->db, error);
    if (!transaction || (g_ascii_string_to_signed(id, 10, 1, G_MAXINT64, &number, NULL) &&
                         !gains_remove_report(transaction, name, number, &removed, error)))
        return NULL;
    if (!removed) {
        error_set(error, ANNEAL_ERROR_NOT_FOUND, "`anneal gains NAME --json` lists them", "%s has no report %.40s",
                  name->text, id);
        return NULL;
    }
    const AuditEntry entry = {"withdraw-report", name->owner, name->text, json_pack("{s:s}", "id", id)};
    return audit_commit(transaction, caller, entry, error) ? json_object() : NULL;
}
