/* Simulated fleets with known gains. With a number as its argument, it runs that many trials and prints a table. */
#include <stdio.h>
#include <stdlib.h>

#include "pgo/gains/benchmarks.h"
#include "pgo/gains/production.h"
#include "support/check.h"

enum { HOUR_S = 3600, DAY_S = 86400, MAX_HOSTS = 64, MAX_DAYS = 16, TEST_TRIALS = 600 };

static const int64_t A_MONDAY = 1798416000;
static const double TRUE_GAIN = 0.08;

/* Standard deviations and swings of the logarithm of the cost. */
static const double HOST_NOISE = 0.05, HOST_BUILD_NOISE = 0.01, DRIFTING_NOISE = 0.03, DRIFT_CORRELATION = 0.9;
static const double DAILY_SWING = 0.15, WEEKEND = 0.08, DAY_NOISE = 0.02, FLEET_NOISE = 0.03, SLOWER_MODEL = 0.3;

typedef enum {
    HELD_BACK, /* the first hosts stay on the base */
    SHARED,    /* every host runs both at once */
    ROLLING,   /* the hosts change one after another, from the first period to the last */
    SWITCHED,  /* all change at once, in the middle of a period */
    REPLACED,  /* the same, and the build gets new hosts */
} Rollout;

typedef struct {
    const char *name;
    Rollout rollout;
    unsigned hosts, held_back, periods, period_hours;
    bool mixes_models; /* and the base has more of the slow one */
    double day_correlation;
} Scenario;

static const Scenario scenarios[] = {
    {"3 hosts held back of 30", HELD_BACK, 30, 3, 8, 3, false, 0},
    {"5 hosts held back of 10", HELD_BACK, 10, 5, 12, 2, false, 0},
    {"6 held back of 24, on unlike CPUs", HELD_BACK, 24, 6, 8, 3, true, 0},
    {"Both builds on 4 hosts", SHARED, 4, 0, 12, 2, false, 0},
    {"A slow rollout over 16 hosts", ROLLING, 16, 0, 12, 2, false, 0},
    {"In turn on 6 hosts, a week each", SWITCHED, 6, 0, 43, 8, false, 0},
    {"The same, with days correlated by 0.5", SWITCHED, 6, 0, 43, 8, false, 0.5},
    {"In turn on new hosts", REPLACED, 8, 4, 43, 8, false, 0.3},
    {"In turn on one host", SWITCHED, 1, 0, 43, 8, false, 0.3},
};

static double normal(GRand *chance)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(chance)));
    return radius * cos(2 * G_PI * g_rand_double(chance));
}

static double drift(GRand *chance, double last, double correlation)
{
    return correlation * last + sqrt(1 - correlation * correlation) * normal(chance);
}

/* The part of a period, from 0 to 1, that a host spends on the base before it changes. */
static double time_on_base(const Scenario *scenario, unsigned host, unsigned period)
{
    double change =
        scenario->rollout == ROLLING ? (host + 0.5) * scenario->periods / scenario->hosts : scenario->periods / 2.0;
    return scenario->rollout == HELD_BACK ? host < scenario->held_back : CLAMP(change - period, 0, 1);
}

static void observe(GArray *observations, const Scenario *scenario, Observation host, unsigned period,
                    const double *log_costs)
{
    double length = scenario->period_hours * HOUR_S, change = time_on_base(scenario, host.host, period);
    for (host.arm = 0; host.arm < ARMS; host.arm++) {
        bool is_shared = scenario->rollout == SHARED;
        host.since = (double)host.period + length * (host.arm == ARM_BUILD && !is_shared ? change : 0);
        host.until = (double)host.period + length * (host.arm == ARM_BASE && !is_shared ? change : 1);
        host.cost = exp(log_costs[host.arm] + DAILY_SWING * sin(G_PI * (host.since + host.until) / DAY_S));
        bool is_absent = scenario->rollout == REPLACED && (host.host < scenario->held_back) != (host.arm == ARM_BASE);
        if (host.until > host.since && !is_absent)
            g_array_append_val(observations, host);
    }
}

static GArray *simulate(const Scenario *scenario, double gain, GRand *chance)
{
    double days[MAX_DAYS], levels[MAX_HOSTS][ARMS], drifts[MAX_HOSTS];
    for (int day = 0; day < MAX_DAYS; day++)
        days[day] = day ? drift(chance, days[day - 1], scenario->day_correlation) : normal(chance);
    for (unsigned host = 0; host < scenario->hosts; host++) {
        levels[host][ARM_BASE] = HOST_NOISE * normal(chance);
        levels[host][ARM_BUILD] = levels[host][ARM_BASE] + HOST_BUILD_NOISE * normal(chance) - log1p(gain);
        drifts[host] = normal(chance);
    }
    GArray *observations = g_array_new(FALSE, FALSE, sizeof(Observation));
    for (unsigned period = 0; period < scenario->periods; period++) {
        unsigned elapsed = period * scenario->period_hours * HOUR_S, day = elapsed / DAY_S;
        double common = DAY_NOISE * days[day] + WEEKEND * (day % 7 >= 5) + FLEET_NOISE * normal(chance);
        for (unsigned host = 0; host < scenario->hosts; host++) {
            unsigned model = scenario->mixes_models && (host < scenario->held_back ? host % 3 > 0 : host % 3 == 0);
            drifts[host] = drift(chance, drifts[host], DRIFT_CORRELATION);
            double shared = common + DRIFTING_NOISE * drifts[host] + SLOWER_MODEL * model;
            observe(observations, scenario, (Observation){.host = host, .kind = model, .period = A_MONDAY + elapsed},
                    period, (double[]){shared + levels[host][ARM_BASE], shared + levels[host][ARM_BUILD]});
        }
    }
    return observations;
}

static Estimate estimate_production(const Scenario *scenario, double gain, GRand *chance)
{
    g_autoptr(GArray) observations = simulate(scenario, gain, chance);
    return production_compare(observations).estimate;
}

/* Three sessions of two benchmarks, whose runs drift together and whose sessions differ. */
static json_t *simulate_sessions(double gain, GRand *chance)
{
    json_t *reports = json_array();
    for (int session = 0; session < BENCHMARK_MIN_SESSIONS; session++) {
        double level = DAY_NOISE * normal(chance) - log1p(gain), spell = normal(chance);
        json_t *runs[2] = {json_array(), json_array()};
        for (int run = 0; run < 8; run++) {
            spell = drift(chance, spell, DRIFT_CORRELATION);
            json_array_append_new(runs[run % 2], json_real(exp(level + DRIFTING_NOISE * spell)));
        }
        json_array_append_new(reports, json_pack("[{ssssso}{ssssso}]", "name", "a", "unit", "s", "runs", runs[0],
                                                 "name", "b", "unit", "s", "runs", runs[1]));
    }
    return reports;
}

static Estimate estimate_benchmarks(double gain, GRand *chance)
{
    g_autoptr(json_t) base = simulate_sessions(0, chance);
    g_autoptr(json_t) build = simulate_sessions(gain, chance);
    g_autoptr(json_t) result = benchmarks_compare(base, build);
    double log_gain = log1p(json_double(result, "gain"));
    return (Estimate){log_gain, log1p(json_double(result, "high")) - log_gain};
}

/* Shares of the trials, and the mean margin. */
typedef struct {
    double called_different, covered, detected, margin;
} Outcome;

/* A NULL scenario is of benchmarks. */
static Outcome try(const Scenario *scenario, int trials)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(scenario ? g_str_hash(scenario->name) : 1);
    Outcome outcome = {0};
    for (int trial = 0; trial < trials; trial++) {
        Estimate same = scenario ? estimate_production(scenario, 0, chance) : estimate_benchmarks(0, chance);
        Estimate faster =
            scenario ? estimate_production(scenario, TRUE_GAIN, chance) : estimate_benchmarks(TRUE_GAIN, chance);
        outcome.called_different += (double)(fabs(same.log_gain) > same.margin) / trials;
        outcome.covered += (double)(fabs(faster.log_gain - log1p(TRUE_GAIN)) <= faster.margin) / trials;
        outcome.detected += (double)(faster.log_gain > faster.margin) / trials;
        outcome.margin += faster.margin / trials;
    }
    return outcome;
}

static void test_intervals_hold(void **state G_GNUC_UNUSED)
{
    /* One scenario's rate may be off by three standard errors of the simulation itself. Their mean may not. */
    const double most_wrong = 0.05 + 3 * sqrt(0.05 * 0.95 / TEST_TRIALS), count = G_N_ELEMENTS(scenarios) + 1;
    Outcome mean = {0};
    for (size_t i = 0; i <= G_N_ELEMENTS(scenarios); i++) {
        const Outcome outcome = try(i < G_N_ELEMENTS(scenarios) ? &scenarios[i] : NULL, TEST_TRIALS);
        print_message("scenario %zu: %.3f called different, %.3f covered, margin %.3f\n", i, outcome.called_different,
                      outcome.covered, outcome.margin);
        assert_true(outcome.called_different <= most_wrong);
        assert_true(outcome.covered >= 1 - most_wrong);
        assert_true(outcome.margin < 0.16);
        mean.called_different += outcome.called_different / count;
        mean.covered += outcome.covered / count;
        mean.detected += outcome.detected / count;
    }
    assert_true(mean.called_different <= 0.05);
    assert_true(mean.covered >= 0.95);
    assert_true(mean.detected > 0.4);
}

static void test_too_little_gives_no_interval(void **state G_GNUC_UNUSED)
{
    static const Scenario sparse[] = {
        {"two hosts held back", HELD_BACK, 30, 2, 40, 8, false, 0},
        {"a quick rollout on many hosts", SWITCHED, 60, 0, 5, 1, false, 0},
        {"a day each", SWITCHED, 20, 0, 49, 1, false, 0},
    };
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(sparse); i++) {
        const Estimate estimate = estimate_production(&sparse[i], 0, chance);
        assert_true(isfinite(estimate.log_gain));
        assert_false(estimate_has_interval(estimate));
    }
}

/* From scipy.stats.t.ppf(0.975, freedom). */
static void test_critical_values(void **state G_GNUC_UNUSED)
{
    static const double expected[][2] = {{1, 12.7062047}, {2, 4.3026527},  {3, 3.1824463},   {4, 2.7764451},
                                         {7, 2.3646243},  {30, 2.0422725}, {199, 1.9719565}, {1000, 1.9623391}};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_true(fabs(student_critical_value(expected[i][0]) - expected[i][1]) < 1e-6);
}

static void print_table(int trials)
{
    for (size_t i = 0; i <= G_N_ELEMENTS(scenarios); i++) {
        const Scenario *scenario = i < G_N_ELEMENTS(scenarios) ? &scenarios[i] : NULL;
        const Outcome outcome = try(scenario, trials);
        printf("%s\t%.1f%%\t%.1f%%\t±%.1f%%\t%.0f%%\n", scenario ? scenario->name : "Benchmarks, three sessions each",
               100 * outcome.called_different, 100 * outcome.covered, 100 * outcome.margin, 100 * outcome.detected);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_critical_values), cmocka_unit_test(test_intervals_hold),
                                       cmocka_unit_test(test_too_little_gives_no_interval)};
    if (argc < 2)
        return cmocka_run_group_tests(tests, NULL, NULL);
    print_table((int)strtol(argv[1], NULL, 10));
    return 0;
}
