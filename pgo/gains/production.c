#include "pgo/gains/production.h"

#include <stdlib.h>

enum { HOUR_S = 3600, DAY_S = 24 * HOUR_S, DAYS_A_WEEK = 7, FIRST_SATURDAY = 2 };

/* Builds ran side by side only if each was observed for this much of the same time. Otherwise a quick rollout would
 * pass for a comparison on equal terms, and whatever else changed in those minutes for the build's doing. */
static const double LEAST_OVERLAP = 0.8;

/* One day's traffic resembles the last one's, and a few days cannot tell how much. This is (1 + r) / (1 - r), the
 * factor on the variance of a mean, for a correlation r of 0.5. With too few hosts to leave out, days must also answer
 * for a host's own slow drift, and r is taken as 2/3. */
static const double DAY_CORRELATION_ALLOWANCE = 3, FEW_HOSTS_ALLOWANCE = 5;

typedef struct {
    double since, until;
} Span;

#define NO_SPAN ((Span){INFINITY, -INFINITY})

/* One way of comparing, and what came of it. */
typedef struct {
    GArray *points;
    ProductionGain gain;
} Attempt;

static void attempt_clear(Attempt *attempt)
{
    g_array_unref(attempt->points);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)

static void span_extend(Span *span, const Observation *observation)
{
    *span = (Span){fmin(span->since, observation->since), fmax(span->until, observation->until)};
}

static Point point_of(const GArray *observations, guint number, uint64_t time)
{
    const Observation *observation = &g_array_index(observations, Observation, number);
    return (Point){.cell = time << 24 | observation->kind,
                   .clusters[BY_HOST] = observation->host,
                   .arm = observation->arm,
                   .log_cost = log(observation->cost),
                   .origin = number};
}

static int by_period(const void *left, const void *right)
{
    const Observation *a = left, *b = right;
    return (a->period > b->period) - (a->period < b->period);
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* From the median start to the median end. */
static Span usual_span(const Observation *period, guint count)
{
    g_autofree double *starts = g_new(double, count), *ends = g_new(double, count);
    for (guint i = 0; i < count; i++) {
        starts[i] = period[i].since;
        ends[i] = period[i].until;
    }
    qsort(starts, count, sizeof *starts, by_value);
    qsort(ends, count, sizeof *ends, by_value);
    return (Span){starts[count / 2], ends[count / 2]};
}

static bool fills(const Observation *observation, Span span)
{
    double shared = fmin(span.until, observation->until) - fmax(span.since, observation->since);
    span_extend(&span, observation);
    return shared >= LEAST_OVERLAP * (span.until - span.since);
}

/* How many of the rarer build's observations fill the span. */
static guint count_filling(const Observation *period, guint count, Span span)
{
    guint filling[ARMS] = {0};
    for (guint i = 0; i < count; i++)
        filling[period[i].arm] += fills(&period[i], span);
    return MIN(filling[ARM_BASE], filling[ARM_BUILD]);
}

/* The part of a period in which builds are compared: all that was observed of it, unless a few hosts that began early
 * or reported late have stretched that beyond what the others saw. */
static Span compared_span(const Observation *period, guint count)
{
    Span whole = NO_SPAN;
    for (guint i = 0; i < count; i++)
        span_extend(&whole, &period[i]);
    Span usual = usual_span(period, count);
    return count_filling(period, count, usual) > count_filling(period, count, whole) ? usual : whole;
}

static GArray *simultaneous_points(const GArray *observations)
{
    GArray *points = g_array_new(FALSE, FALSE, sizeof(Point));
    const Observation *all = (const Observation *)observations->data;
    for (guint first = 0, end = 0; first < observations->len; first = end) {
        while (end < observations->len && all[end].period == all[first].period)
            end++;
        const Span compared = compared_span(all + first, end - first);
        for (guint i = first; i < end; i++) {
            Point point = point_of(observations, i, (uint64_t)all[i].period);
            if (fills(&all[i], compared))
                g_array_append_val(points, point);
        }
    }
    return points;
}

/* The hour of a weekday, or of a weekend's day, in UTC. */
static uint64_t time_of_day(int64_t time)
{
    bool is_weekend = (time / DAY_S + DAYS_A_WEEK - FIRST_SATURDAY) % DAYS_A_WEEK < 2;
    return (uint64_t)(time % DAY_S + is_weekend * DAY_S) / HOUR_S;
}

/* Days are counted away from the change of build, so that all but the furthest are whole. */
static GArray *successive_points(const GArray *observations, bool by_time_of_day)
{
    const Observation *all = (const Observation *)observations->data;
    Span spans[ARMS] = {NO_SPAN, NO_SPAN};
    for (guint i = 0; i < observations->len; i++)
        span_extend(&spans[all[i].arm], &all[i]);
    Arm earlier = spans[ARM_BASE].until <= spans[ARM_BUILD].until ? ARM_BASE : ARM_BUILD;

    GArray *points = g_array_new(FALSE, FALSE, sizeof(Point));
    for (guint i = 0; i < observations->len; i++) {
        double middle = (all[i].since + all[i].until) / 2;
        double change =
            all[i].arm == earlier ? spans[earlier].until : fmax(spans[earlier].until, spans[!earlier].since);
        double day = floor((middle - change) / DAY_S) + PRODUCTION_MAX_DAYS;
        if (day < 0 || day >= 2 * PRODUCTION_MAX_DAYS)
            continue;
        Point point = point_of(observations, i, by_time_of_day ? time_of_day(all[i].period) : 0);
        point.clusters[BY_DAY] = (uint32_t)day;
        g_array_append_val(points, point);
    }
    return points;
}

static bool has_enough(const Jackknife *jackknife, unsigned least)
{
    return MIN(jackknife->clusters[ARM_BASE], jackknife->clusters[ARM_BUILD]) >= least &&
           isfinite(jackknife->spread.variance);
}

/* What all hosts go through together does not average out over hosts, so days are units too. */
static double margin_in_turn(Contrast *contrast, const Jackknife *hosts)
{
    const Jackknife days = contrast_jackknife(contrast, BY_DAY);
    bool has_hosts = has_enough(hosts, PRODUCTION_MIN_HOSTS);
    bool are_same_hosts = hosts->clusters[ARM_BASE] + hosts->clusters[ARM_BUILD] == 2 * hosts->in_both;
    if (!has_enough(&days, PRODUCTION_MIN_DAYS) || !(has_hosts || are_same_hosts))
        return NAN;
    Spread spread = {0};
    spread_add(&spread, (has_hosts ? DAY_CORRELATION_ALLOWANCE : FEW_HOSTS_ALLOWANCE) * days.spread.variance,
               fmin(spread_freedom(days.spread), days.most_freedom));
    if (has_hosts)
        spread_add(&spread, hosts->spread.variance, fmin(spread_freedom(hosts->spread), hosts->most_freedom));
    return spread_margin(spread, INFINITY);
}

/* Takes points. */
static Attempt attempt(Design design, GArray *points)
{
    g_autoptr(Contrast) contrast = contrast_new(points);
    const Jackknife hosts = contrast_jackknife(contrast, BY_HOST);
    Estimate estimate = {contrast_log_gain(contrast), NAN};
    if (design == DESIGN_IN_TURN)
        estimate.margin = margin_in_turn(contrast, &hosts);
    else if (has_enough(&hosts, PRODUCTION_MIN_HOSTS))
        estimate.margin = spread_margin(hosts.spread, hosts.most_freedom);
    return (Attempt){
        points, {estimate, points->len ? design : DESIGN_NONE, {hosts.clusters[ARM_BASE], hosts.clusters[ARM_BUILD]}}};
}

static bool is_brief(const Attempt *tried, const GArray *observations)
{
    Span span = NO_SPAN;
    for (guint i = 0; i < tried->points->len; i++)
        span_extend(&span, &g_array_index(observations, Observation, g_array_index(tried->points, Point, i).origin));
    return span.until - span.since < HOUR_S;
}

static ProductionGain adopt(const Attempt *chosen, GArray *observations)
{
    for (guint i = 0; i < observations->len; i++)
        g_array_index(observations, Observation, i).weight = 0;
    for (guint i = 0; i < chosen->points->len; i++) {
        const Point *point = &g_array_index(chosen->points, Point, i);
        g_array_index(observations, Observation, point->origin).weight = point->weight;
    }
    return chosen->gain;
}

/* The choice depends on when and where the builds ran, never on the costs, or intervals would cover too rarely. */
ProductionGain production_compare(GArray *observations)
{
    g_array_sort(observations, by_period);
    g_auto(Attempt) beside = attempt(DESIGN_SIDE_BY_SIDE, simultaneous_points(observations));
    /* A rollout's first minutes go to warming up, so days in turn are preferred to them. */
    if (estimate_has_interval(beside.gain.estimate) && !is_brief(&beside, observations))
        return adopt(&beside, observations);
    g_auto(Attempt) in_turn = attempt(DESIGN_IN_TURN, successive_points(observations, true));
    if (estimate_has_interval(in_turn.gain.estimate))
        return adopt(&in_turn, observations);
    if (beside.points->len || in_turn.points->len)
        return adopt(beside.points->len ? &beside : &in_turn, observations);
    g_auto(Attempt) rough = attempt(DESIGN_IN_TURN, successive_points(observations, false));
    rough.gain.estimate.margin = NAN;
    return adopt(&rough, observations);
}
