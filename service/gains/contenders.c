#include "service/gains/contenders.h"

#include <string.h>

#include "base/spelling.h"
#include "storage/gains.h"

enum { MIN_ID_DIGITS = 8, SHORT_ID_DIGITS = 12 };

static bool has_no_profile(const json_t *contender)
{
    return g_strcmp0(json_text(contender, "profile"), PROFILE_NONE) == 0;
}

bool contender_has_profile(const json_t *contender)
{
    return json_text(contender, "profile") && !has_no_profile(contender);
}

static bool has_reports(const json_t *contender)
{
    return json_array_size(json_object_get(contender, "reports"));
}

bool contender_has_data(const json_t *contender)
{
    return has_reports(contender) || json_flag(contender, "has_work") || json_flag(contender, "has_record");
}

char *contender_label(const json_t *contender)
{
    const char *release = json_text(contender, "release");
    return release ? g_strdup(release) : g_strndup(json_text(contender, "build_id"), SHORT_ID_DIGITS);
}

static bool share(const json_t *a, const json_t *b, const char *key)
{
    return json_text(a, key) && *json_text(a, key) && g_strcmp0(json_text(a, key), json_text(b, key)) == 0;
}

static bool fit_one_machine(const json_t *a, const json_t *b)
{
    return !json_text(a, "arch") || !json_text(b, "arch") || share(a, b, "arch");
}

const char *pair_kind(Pair pair)
{
    if (!share(pair.base, pair.build, "revision") || !fit_one_machine(pair.base, pair.build) ||
        !contender_has_profile(pair.build) || !json_text(pair.base, "profile") ||
        share(pair.base, pair.build, "profile"))
        return KIND_RELEASE;
    return has_no_profile(pair.base) ? KIND_PGO : KIND_PROFILE;
}

static bool is_pgo(const json_t *base, const json_t *build)
{
    return strcmp(pair_kind((Pair){base, build}), KIND_PGO) == 0;
}

bool contenders_is_baseline(const json_t *all, const json_t *contender)
{
    JSON_FOR_EACH (other, has_no_profile(contender) ? all : NULL)
        if (is_pgo(contender, other))
            return true;
    return false;
}

static const json_t *fail_to_find(const json_t *all, const char *text, GError **error)
{
    g_autoptr(GPtrArray) releases = g_ptr_array_new();
    JSON_FOR_EACH (contender, all)
        if (json_text(contender, "release"))
            g_ptr_array_add(releases, (char *)json_text(contender, "release"));
    g_ptr_array_add(releases, NULL);
    g_autofree char *remedy = spelling_suggest(text, (const char *const *)releases->pdata,
                                               "`anneal status NAME` lists the releases and build-ids");
    error_set(error, ANNEAL_ERROR_NOT_FOUND, remedy, "there is no release or build '%.300s'", text);
    return NULL;
}

const json_t *contenders_find(const json_t *all, const char *text, GError **error)
{
    const json_t *baseline = NULL;
    JSON_FOR_EACH (contender, all) {
        if (g_strcmp0(json_text(contender, "release"), text) != 0)
            continue;
        if (!contenders_is_baseline(all, contender))
            return contender;
        baseline = baseline ? baseline : contender;
    }
    JSON_FOR_EACH (contender, baseline || strlen(text) < MIN_ID_DIGITS ? NULL : all)
        if (json_text(contender, "build_id") &&
            !g_ascii_strncasecmp(json_text(contender, "build_id"), text, strlen(text)))
            return contender;
    return baseline ? baseline : fail_to_find(all, text, error);
}

const json_t *contenders_newest(const json_t *all)
{
    JSON_FOR_EACH (contender, all)
        if (!contenders_is_baseline(all, contender))
            return contender;
    return NULL;
}

/* 2 if they were measured in the same way, 1 if base was measured at all. */
static int evidence(const json_t *base, const json_t *build)
{
    bool is_alike =
        (has_reports(base) && has_reports(build)) || ((json_flag(base, "has_work") || json_flag(base, "has_record")) &&
                                                      (json_flag(build, "has_work") || json_flag(build, "has_record")));
    return is_alike ? 2 : contender_has_data(base);
}

const json_t *contenders_baseline_of(const json_t *all, const json_t *build)
{
    const json_t *best = NULL;
    JSON_FOR_EACH (other, all)
        if (is_pgo(other, build) && (!best || evidence(other, build) > evidence(best, build)))
            best = other;
    return best;
}

const json_t *contenders_before(const json_t *all, const json_t *build)
{
    const json_t *best = NULL;
    bool is_earlier = false;
    JSON_FOR_EACH (other, all) {
        if (is_earlier && fit_one_machine(other, build) && (!best || evidence(other, build) > evidence(best, build)) &&
            !contenders_is_baseline(all, other))
            best = other;
        is_earlier |= other == build;
    }
    return best;
}
