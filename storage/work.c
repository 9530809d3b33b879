#include "storage/work.h"

#include "storage/jobs.h"
#include "storage/sql.h"

#define PERIOD_S "600"
/* With less, a period's cost is mostly the chance of which side of its edge a request fell on. */
#define LEAST_CPU_SECONDS "0.1"
#define NOW "extract(epoch FROM now())"

/* clang-format off */

bool work_set_source(Db *db, const Name *name, const char *unit, const json_t *settings, GError **error)
{
    g_autofree char *text = settings ? json_dumps(settings, JSON_COMPACT) : NULL;
    return sql_run(db, "DELETE FROM work_sources WHERE name_id = $1 AND settings IS DISTINCT FROM $2::jsonb",
                   SQL_ARGS(SQL_INT(name->id), text), error) &&
           (!settings ||
            sql_run(db, "INSERT INTO work_sources (name_id, unit, settings) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                    SQL_ARGS(SQL_INT(name->id), unit, text), error));
}

json_t *work_source(Db *db, const Name *name, GError **error)
{
    g_autoptr(json_t) sources = sql_query_json(db,
        "SELECT coalesce(jsonb_agg(settings || jsonb_build_object('id', id, 'unit', unit, 'problems', " SQL_ROWS(
            "SELECT NULL AS host, build_id, problem FROM work_functions JOIN builds USING (build_id)"
            " WHERE source_id = s.id AND name_id = $1 AND problem IS NOT NULL"
            " UNION ALL SELECT min(host), build_id, problem FROM work_problems WHERE source_id = s.id GROUP BY 2, 3"
            " LIMIT 20") ")), '[null]') FROM work_sources s WHERE name_id = $1",
        SQL_ARGS(SQL_INT(name->id)), error);
    return json_incref(json_array_get(sources, 0));
}

json_t *work_sources_of_builds(Db *db, const json_t *build_ids, GError **error)
{
    g_autofree char *text = json_dumps(build_ids, JSON_COMPACT);
    return sql_query_json(db,
        "SELECT " SQL_ROWS(
            "SELECT DISTINCT ON (b.build_id) s.id, b.build_id, n.owner_id AS owner, settings,"
            " f.build_id IS NOT NULL AS is_resolved, address"
            " FROM builds b JOIN work_sources s USING (name_id) JOIN names n ON n.id = name_id"
            " LEFT JOIN work_functions f ON f.source_id = s.id AND f.build_id = b.build_id"
            " WHERE b.build_id = ANY (ARRAY(SELECT jsonb_array_elements_text($1))) ORDER BY b.build_id, b.id"),
        SQL_ARGS(text), error);
}

bool work_note_function(Db *db, int64_t source, const char *build_id, uint64_t address, const char *problem,
                        GError **error)
{
    return sql_run(db,
        "INSERT INTO work_functions SELECT id, $2, nullif($3::bigint, 0), $4 FROM work_sources WHERE id = $1"
        " ON CONFLICT (source_id, build_id) DO UPDATE SET address = excluded.address, problem = excluded.problem",
        SQL_ARGS(SQL_INT(source), build_id, SQL_INT((int64_t)address), problem), error);
}

#define PERIOD_KEY "name_id, build_id, host, period, unit, holds"
#define ADD(column) ", " column " = t." column " + excluded." column
#define WIDEN_SPAN " since = least(t.since, excluded.since), until = greatest(t.until, excluded.until)"
/* Ends an INSERT INTO work_periods AS t. */
#define SUM_INTO_PERIODS(period, share, rows)                                                                          \
    " SELECT name_id, build_id, host, " period ", unit, holds, max(cpu_model), min(since), max(until),"                \
    " sum(seconds), sum(cpu_seconds" share "), sum(work" share "), sum(probing_seconds" share "),"                     \
    " sum(cycles" share "), sum(instructions" share "), sum(icache_misses" share "), sum(branch_misses" share ")"      \
    " FROM " rows " GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2, 3, 4, 5, 6"                                               \
    " ON CONFLICT (" PERIOD_KEY ") DO UPDATE SET" WIDEN_SPAN ADD("seconds") ADD("cpu_seconds") ADD("work")             \
    ADD("probing_seconds") ADD("cycles") ADD("instructions") ADD("icache_misses") ADD("branch_misses")

bool work_add_readings(Db *db, const char *host, const char *cpu_model, const json_t *readings, unsigned delay_s,
                       GError **error)
{
    g_autofree char *text = json_dumps(readings, JSON_COMPACT);
    return sql_run(db,
        "WITH reading AS ("
        "  SELECT r.*, name_id, unit, $1::text AS host, $2::text AS cpu_model FROM jsonb_to_recordset($3) AS r("
        "    meter bigint, build_id text, problem text, holds text, began float8, ended float8, cpu_seconds float8,"
        "    work float8, probing_seconds float8, cycles float8, instructions float8, icache_misses float8,"
        "    branch_misses float8) JOIN work_sources s ON s.id = meter"
        "  WHERE build_id = '' OR EXISTS (SELECT FROM builds b WHERE b.name_id = s.name_id AND b.build_id = r.build_id)),"
        " noted AS ("
        "  INSERT INTO work_problems SELECT meter, build_id, host, max(problem) FROM reading WHERE problem IS NOT NULL"
        "  GROUP BY 1, 2, 3 ON CONFLICT (source_id, build_id, host) DO UPDATE SET problem = excluded.problem, noted_at = now()),"
        " solved AS ("
        "  DELETE FROM work_problems WHERE (source_id, build_id, host) IN"
        "    (SELECT meter, build_id, host FROM reading GROUP BY 1, 2, 3 HAVING count(problem) = 0)),"
        /* A reading is shared out over the periods that it touches. */
        " part AS ("
        "  SELECT *, until - since AS seconds, (until - since) / (ended - began) AS share FROM reading,"
        "  generate_series(floor(began / " PERIOD_S ")::bigint * " PERIOD_S ", ceil(ended)::bigint - 1, " PERIOD_S ") period,"
        "  greatest(began, period) since, least(ended, period + " PERIOD_S ") until WHERE problem IS NULL),"
        " periods AS (INSERT INTO work_periods AS t" SUM_INTO_PERIODS("period", " * share", "part") "),"
        " hours AS ("
        "  INSERT INTO work_hours AS t"
        "  SELECT name_id, build_id, period / 3600, sum(cpu_seconds * share), min(since), max(until) FROM part"
        "  WHERE holds <> 'work' GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"
        "  ON CONFLICT (name_id, build_id, hour) DO UPDATE SET" WIDEN_SPAN ADD("cpu_seconds") ", received_at = now())"
        " SELECT count(enqueue_job('" JOBS_CHORES_QUEUE "', '" JOB_GAINS "', name, now() + $4 * interval '1 s')) FROM ("
        "  SELECT name FROM names n WHERE id IN (SELECT name_id FROM part) AND NOT EXISTS ("
        "    SELECT FROM jobs WHERE queue = '" JOBS_CHORES_QUEUE "'"
        "    AND kind = '" JOB_GAINS "' AND subject = n.name AND run_at < 'infinity')"
        "  ORDER BY name) touched",
        SQL_ARGS(host, cpu_model, text, SQL_INT(delay_s)), error);
}

static double sql_real(const PGresult *rows, int row, int column)
{
    return g_ascii_strtod(PQgetvalue(rows, row, column), NULL);
}

bool work_swap_counter(Db *transaction, int64_t source, const char *host, const char *instance, CounterValue value,
                       CounterValue *before, GError **error)
{
    /* The first statement holds the row, so that a push that is sent twice at once counts once. */
    g_autoptr(PGresult) rows = sql_query(transaction,
        "INSERT INTO work_counters AS t VALUES ($1, $2, $3, 0, 0)"
        " ON CONFLICT (source_id, host, instance) DO UPDATE SET at = t.at RETURNING total, at",
        SQL_ARGS(SQL_INT(source), host, instance), error);
    if (!rows)
        return false;
    *before = (CounterValue){sql_real(rows, 0, 0), sql_real(rows, 0, 1)};
    return sql_run(transaction,
        "UPDATE work_counters SET total = $4, at = $5 WHERE source_id = $1 AND host = $2 AND instance = $3 AND at < $5",
        SQL_ARGS(SQL_INT(source), host, instance, SQL_REAL(value.total), SQL_REAL(value.at)), error);
}

bool work_visit_periods(Db *db, const Name *name, const char *build_id, const char *other_id, unsigned days,
                        WorkVisitor *visit, void *data, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db,
        "WITH change AS MATERIALIZED ("
        "  SELECT min(last)::bigint AS at FROM (SELECT max(until) AS last FROM work_hours"
        "  WHERE name_id = $1 AND build_id IN ($2, $3) GROUP BY build_id) ends),"
        " recent AS NOT MATERIALIZED ("
        "  SELECT * FROM work_periods WHERE name_id = $1 AND host = ANY (ARRAY(SELECT work_hosts($1, $2)))"
        "  AND period BETWEEN (SELECT at FROM change) - $4 * 86400 AND (SELECT at FROM change) + $4 * 86400),"
        /* Windows bring together a host's rows of one period, with no join whose plan could go wrong on new data. */
        " seen AS ("
        "  SELECT *, bool_or(holds = 'cpu' AND build_id <> $2) OVER (PARTITION BY host, period) AS is_shared"
        "  FROM recent WHERE holds <> 'both'),"
        /* Pushed work may name no build only where no other ran, and must cover the same minutes. */
        " paired AS ("
        "  SELECT *, sum(work / (until - since)) FILTER (WHERE holds = 'work') OVER same AS pushed_rate,"
        "  min(until) OVER same - max(since) OVER same >= 0.8 * (max(until) OVER same - min(since) OVER same) AS is_aligned"
        "  FROM seen WHERE build_id = $2 OR build_id = '' AND NOT is_shared WINDOW same AS (PARTITION BY host, period, unit))"
        " SELECT host, cpu_model, unit, period, since, until, cost, probing_seconds / cpu_seconds,"
        "  instructions / nullif(cycles, 0), 1000 * icache_misses / nullif(instructions, 0),"
        "  1000 * branch_misses / nullif(instructions, 0)"
        " FROM (SELECT *, false, 0, true, cpu_seconds / nullif(work, 0) AS cost FROM recent WHERE build_id = $2 AND holds = 'both'"
        "  UNION ALL SELECT *, cpu_seconds / seconds / nullif(pushed_rate, 0) FROM paired WHERE holds = 'cpu' AND is_aligned) costs"
        " WHERE cpu_seconds >= " LEAST_CPU_SECONDS " AND cost > 0",
        SQL_ARGS(SQL_INT(name->id), build_id, other_id, SQL_INT(days)), error);
    for (int row = 0; rows && row < PQntuples(rows); row++)
        visit(&(WorkPeriod){sql_text(rows, row, 0), sql_text(rows, row, 1), sql_text(rows, row, 2), sql_int(rows, row, 3),
                            sql_real(rows, row, 4), sql_real(rows, row, 5), sql_real(rows, row, 6), sql_real(rows, row, 7),
                            sql_real(rows, row, 8), sql_real(rows, row, 9), sql_real(rows, row, 10)},
              data);
    return rows != NULL;
}

bool work_sweep(Db *db, GError **error)
{
    return sql_run(db,
        "WITH counters AS (DELETE FROM work_counters WHERE at < " NOW " - 86400),"
        " problems AS (DELETE FROM work_problems WHERE noted_at < now() - interval '1 day'),"
        " functions AS (DELETE FROM work_functions WHERE build_id NOT IN (SELECT build_id FROM builds)),"
        " hours AS (DELETE FROM work_hours WHERE until < " NOW " - $1 * 86400),"
        " kept AS MATERIALIZED ("
        "  SELECT name_id, build_id, work_hosts(name_id, build_id) AS host FROM work_hours GROUP BY 1, 2)"
        " DELETE FROM work_periods p WHERE until < " NOW " - $1 * 86400 OR NOT EXISTS ("
        "  SELECT FROM kept k WHERE k.name_id = p.name_id AND k.host = p.host AND p.build_id IN (k.build_id, ''))",
        SQL_ARGS(SQL_INT(WORK_LIFE_DAYS)), error) &&
    sql_run(db,
        "WITH old AS ("
        "  DELETE FROM work_periods WHERE period % 3600 <> 0 AND period / 3600 < floor(" NOW " / 3600) - 24 RETURNING *)"
        " INSERT INTO work_periods AS t" SUM_INTO_PERIODS("period / 3600 * 3600", "", "old"),
        SQL_NO_ARGS, error);
}
