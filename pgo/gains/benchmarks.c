#include "pgo/gains/benchmarks.h"

#include <string.h>

#include "pgo/gains/contrast.h"

/* A machine's slow spells outlast a run, so runs in a row are averaged in this many blocks, which are the units. */
enum { MOST_BLOCKS = 6 };

/* One benchmark of one build. */
typedef struct {
    const json_t *benchmark; /* as its first report has it */
    GArray *runs, *sessions; /* logarithms of costs: of each run, and each report's mean */
} Series;

typedef struct {
    const Series *series[ARMS];
} Match;

static void series_free(void *data)
{
    Series *series = data;
    g_array_unref(series->runs);
    g_array_unref(series->sessions);
    g_free(series);
}

static double mean_of(const GArray *values, guint first, guint end)
{
    double sum = 0;
    for (guint i = first; i < end; i++)
        sum += g_array_index(values, double, i);
    return sum / (end - first);
}

static int direction_of(const json_t *benchmark)
{
    return json_flag(benchmark, "higher_is_better") ? -1 : 1;
}

static void series_add(Series *series, const json_t *benchmark)
{
    guint first = series->runs->len;
    JSON_FOR_EACH (run, json_object_get(benchmark, "runs"))
        g_array_append_vals(series->runs, &(double){direction_of(benchmark) * log(json_number_value(run))}, 1);
    g_array_append_vals(series->sessions, &(double){mean_of(series->runs, first, series->runs->len)}, 1);
}

/* Series by their names and units. */
static GHashTable *gather(const json_t *reports)
{
    GHashTable *all = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, series_free);
    JSON_FOR_EACH (report, reports) {
        JSON_FOR_EACH (benchmark, report) {
            g_autofree char *key = g_strdup_printf("%s\n%s\n%d", json_text(benchmark, "name"),
                                                   json_text(benchmark, "unit"), direction_of(benchmark));
            Series *series = g_hash_table_lookup(all, key);
            if (!series) {
                series = g_new(Series, 1);
                *series = (Series){benchmark, g_array_new(FALSE, FALSE, sizeof(double)),
                                   g_array_new(FALSE, FALSE, sizeof(double))};
                g_hash_table_insert(all, g_steal_pointer(&key), series);
            }
            series_add(series, benchmark);
        }
    }
    return all;
}

/* hyperfine names a benchmark by its command, which has the build's path in it; so two lone ones are the same. */
static GArray *match(GHashTable *base, GHashTable *build)
{
    GArray *matches = g_array_new(FALSE, FALSE, sizeof(Match));
    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(build), (GCompareFunc)strcmp);
    g_autoptr(GList) others = g_hash_table_get_values(base);
    bool are_lone = g_hash_table_size(base) == 1 && g_hash_table_size(build) == 1;
    for (GList *key = keys; key; key = key->next) {
        const Series *own = g_hash_table_lookup(build, key->data);
        const Series *other = are_lone ? others->data : g_hash_table_lookup(base, key->data);
        if (other && direction_of(own->benchmark) == direction_of(other->benchmark) &&
            strcmp(json_text(own->benchmark, "unit"), json_text(other->benchmark, "unit")) == 0)
            g_array_append_vals(matches, &(Match){{[ARM_BASE] = other, [ARM_BUILD] = own}}, 1);
    }
    return matches;
}

static bool has_sessions(const Series *series)
{
    return series->sessions->len >= BENCHMARK_MIN_SESSIONS;
}

static const GArray *units_of(const Series *series)
{
    return has_sessions(series) ? series->sessions : series->runs;
}

/* A block is averaged over the benchmarks, so a slow spell that hit them all counts once. */
static double add_arm(const Match *matches, guint count, Arm arm, Spread *spread, double *most_freedom)
{
    guint blocks = MOST_BLOCKS;
    double mean = 0, block_means[MOST_BLOCKS] = {0}, middle = 0, squares = 0;
    for (guint i = 0; i < count; i++)
        blocks = MIN(blocks, units_of(matches[i].series[arm])->len);
    for (guint i = 0; i < count; i++) {
        const GArray *units = units_of(matches[i].series[arm]);
        mean += mean_of(units, 0, units->len) / count;
        for (guint block = 0; block < blocks; block++)
            block_means[block] +=
                mean_of(units, block * units->len / blocks, (block + 1) * units->len / blocks) / count;
    }
    for (guint block = 0; block < blocks; block++)
        middle += block_means[block] / blocks;
    for (guint block = 0; block < blocks; block++)
        squares += pow(block_means[block] - middle, 2);
    spread_add(spread, blocks < BENCHMARK_MIN_RUNS ? NAN : squares / (blocks - 1) / blocks, MAX(blocks - 1, 1));
    *most_freedom = fmin(*most_freedom, 2.0 * (blocks - 1));
    return mean;
}

static Estimate compare(const Match *matches, guint count)
{
    if (!count)
        return NO_ESTIMATE;
    Spread spread = {0};
    double freedom = INFINITY;
    double base = add_arm(matches, count, ARM_BASE, &spread, &freedom);
    double build = add_arm(matches, count, ARM_BUILD, &spread, &freedom);
    return (Estimate){base - build, spread_margin(spread, freedom)};
}

static double typical(const Series *series)
{
    return exp(direction_of(series->benchmark) * mean_of(units_of(series), 0, units_of(series)->len));
}

static json_t *describe(const Match *pair)
{
    const Series *base = pair->series[ARM_BASE], *build = pair->series[ARM_BUILD];
    json_t *result = estimate_to_json(compare(pair, 1));
    json_object_update_new(result,
                           json_pack("{s:s, s:s, s:f, s:f, s:{s:i, s:i}}", "name", json_text(build->benchmark, "name"),
                                     "unit", json_text(build->benchmark, "unit"), "base", typical(base), "build",
                                     typical(build), "runs", "base", base->runs->len, "build", build->runs->len));
    return result;
}

static const char *explain(GHashTable *base, GHashTable *build, const GArray *matches, Estimate estimate)
{
    if (!g_hash_table_size(base) || !g_hash_table_size(build))
        return "both builds need a report; add one with `anneal report`";
    if (!matches->len)
        return "the reports have no benchmark with the same name and unit; hyperfine takes names with -n";
    if (!estimate_has_interval(estimate))
        return "each benchmark needs three runs or more; Google Benchmark takes --benchmark_repetitions=10";
    if (matches->len < MAX(g_hash_table_size(base), g_hash_table_size(build)))
        return "the benchmarks that only one build has are left out";
    for (guint i = 0; i < matches->len * ARMS; i++)
        if (!has_sessions(g_array_index(matches, Match, i / ARMS).series[i % ARMS]))
            return "the interval covers the noise within a session; with three reports of each build, also that "
                   "between sessions";
    return NULL;
}

json_t *benchmarks_compare(const json_t *base, const json_t *build)
{
    g_autoptr(GHashTable) before = gather(base);
    g_autoptr(GHashTable) after = gather(build);
    g_autoptr(GArray) matches = match(before, after);
    Estimate estimate = compare((const Match *)matches->data, matches->len);
    json_t *summary = estimate_to_json(estimate), *results = json_array();
    for (guint i = 0; i < matches->len; i++)
        json_array_append_new(results, describe(&g_array_index(matches, Match, i)));
    json_object_update_new(
        summary, json_pack("{s:o, s:s?}", "results", results, "note", explain(before, after, matches, estimate)));
    return summary;
}
