#include "service/gains/check.h"

#include <string.h>

typedef struct {
    Pair pair;
    const char *source;
    const json_t *change;
} Regression;

/* Takes message. */
static json_t *outcome(const char *status, char *message, const char *pin)
{
    json_t *check = json_pack("{s:s, s:s, s:s?}", "status", status, "message", message, "pin", pin);
    g_free(message);
    return check;
}

/* The version that the base was built with, if the build had another. */
static const char *version_to_pin(Pair pair)
{
    const char *version = json_text(pair.base, "version");
    return g_strcmp0(version, json_text(pair.build, "version")) != 0 ? version : NULL;
}

static char *advise(const char *name, Pair pair, const char *pin)
{
    if (pin)
        return g_strdup_printf("%s: anneal pin %s %.12s",
                               strcmp(pair_kind(pair), KIND_RELEASE) == 0
                                   ? "the source may be the cause, but to go back to the earlier profile"
                                   : "go back to the earlier profile",
                               name, pin);
    if (strcmp(pair_kind(pair), KIND_PGO) == 0)
        return g_strdup("no earlier build has a version to pin, so build without the profile");
    if (contender_has_profile(pair.base) &&
        json_equal(json_object_get(pair.base, "profile"), json_object_get(pair.build, "profile")))
        return g_strdup("both have the same profile, so no pin will help");
    return g_strdup("the earlier build has no version to pin");
}

static json_t *fail(const char *name, const Regression *worst, const char *pin)
{
    g_autofree char *build = contender_label(worst->pair.build), *base = contender_label(worst->pair.base);
    g_autofree char *advice = advise(name, worst->pair, pin);
    bool is_pgo = strcmp(pair_kind(worst->pair), KIND_PGO) == 0;
    return outcome("regression",
                   g_strdup_printf("%s is %.1f%% slower than %s%s in %s (95%% interval: %.1f%% to %.1f%%); %s", build,
                                   -100 * json_double(worst->change, "gain"), base, is_pgo ? " without a profile" : "",
                                   worst->source, -100 * json_double(worst->change, "high"),
                                   -100 * json_double(worst->change, "low"), advice),
                   pin);
}

json_t *check_judge(const char *name, const json_t *subject, const GArray *pairs, const json_t *comparisons,
                    double tolerance)
{
    static const char *const sources[] = {"production", "benchmarks"};
    Regression worst = {0};
    const char *pin = NULL;
    bool has_interval = false;
    for (guint i = 0; i < pairs->len && g_array_index(pairs, Pair, i).build == subject; i++) {
        const Pair pair = g_array_index(pairs, Pair, i);
        pin = pin ? pin : version_to_pin(pair);
        for (size_t j = 0; j < G_N_ELEMENTS(sources); j++) {
            const json_t *change = json_object_get(json_array_get(comparisons, i), sources[j]);
            has_interval |= json_is_number(json_object_get(change, "low"));
            if (strcmp(json_text(change, "verdict"), "slower") == 0 &&
                json_double(change, "gain") < MIN(-tolerance, json_double(worst.change, "gain")))
                worst = (Regression){pair, sources[j], change};
        }
    }
    if (worst.change)
        return fail(name, &worst, pin);
    g_autofree char *label = subject ? contender_label(subject) : g_strdup(name);
    return has_interval
               ? outcome("passed", g_strdup_printf("%s shows no regression of more than %g%%", label, 100 * tolerance),
                         NULL)
               : outcome("too_little_data", g_strdup_printf("there is too little data to judge %s", label), NULL);
}
