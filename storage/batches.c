#include "storage/batches.h"

#include "storage/sql.h"

#define ACCOUNT_STEP "1000"

bool batches_add(Db *db, const json_t *summary, bool *is_new, char **blob, GError **error)
{
    g_autofree char *text = json_dumps(summary, JSON_COMPACT);
    g_autoptr(PGresult) added = sql_query(
        db,
        "WITH added AS ("
        "  INSERT INTO batches (id, blob, bytes, taken_at, host, service, arch, labels, source, event, samples)"
        "  SELECT id, blob, bytes, least(to_timestamp(taken), now()), host, service, arch, labels, source, event, "
        "samples"
        "  FROM jsonb_to_record($1) AS b(id text, blob text, bytes int, taken bigint, host text, service text,"
        "                                arch text, labels jsonb, source text, event text, samples bigint)"
        "  ON CONFLICT DO NOTHING RETURNING id)"
        " INSERT INTO arrivals SELECT id, $1 -> 'dropped', $1 -> 'binaries', $1 -> 'stacks', $1 -> 'telemetry'"
        " FROM added RETURNING batch_id",
        SQL_ARGS(text), error);
    if (!added)
        return false;
    *is_new = PQntuples(added) > 0;
    if (*is_new) {
        *blob = g_strdup(json_text(summary, "blob"));
        return true;
    }
    g_auto(GStrv) earlier =
        sql_query_strings(db, "SELECT blob FROM batches WHERE id = $1", SQL_ARGS(json_text(summary, "id")), error);
    *blob = earlier ? g_strdup(earlier[0]) : NULL;
    return earlier != NULL;
}

static const char account_sql[] =
    "WITH taken AS ("
    "  DELETE FROM arrivals WHERE batch_id IN (SELECT batch_id FROM arrivals LIMIT " ACCOUNT_STEP ") RETURNING *),"
    " batch AS ("
    "  SELECT taken.*, source, samples AS batch_samples, taken_at, host, left(service, 200) AS service"
    "  FROM taken JOIN batches ON id = batch_id),"
    " part AS ("
    "  SELECT batch_id, source, taken_at, service, p.* FROM batch, jsonb_to_recordset(binaries)"
    "  AS p(build_id text, path text, samples bigint, traced bigint, cpu_seconds float8, trace_ends jsonb)),"
    " slice AS ("
    "  INSERT INTO slices (build_id, hour, batch_id, samples)"
    "  SELECT build_id, floor(extract(epoch FROM taken_at) / 3600), batch_id, samples FROM part RETURNING *),"
    " hours AS ("
    "  INSERT INTO build_hours AS t"
    "  SELECT build_id, hour, sum(samples), max(id), (array_agg(batch_id ORDER BY id DESC))[1] FROM slice GROUP BY 1, 2"
    "  ON CONFLICT (build_id, hour) DO UPDATE SET samples = t.samples + excluded.samples,"
    "    last_slice = excluded.last_slice, last_batch = excluded.last_batch),"
    " stack_slice AS ("
    "  INSERT INTO stack_slices (event, hour, batch_id, jobs)"
    "  SELECT event, floor(extract(epoch FROM taken_at) / 3600), batch_id, stacks -> 'jobs'"
    "  FROM batch, jsonb_array_elements_text(stacks -> 'events') event RETURNING *),"
    " stack_hour AS ("
    "  INSERT INTO stack_hours SELECT event, hour, service, max(id) FROM stack_slice JOIN batch USING (batch_id)"
    "  GROUP BY 1, 2, 3 ON CONFLICT (event, hour, service) DO UPDATE SET last_slice = excluded.last_slice),"
    " order_hour AS ("
    "  INSERT INTO order_hours SELECT jsonb_array_elements(jobs)::bigint, hour FROM stack_slice ON CONFLICT DO "
    "NOTHING),"
    " readings AS ("
    "  INSERT INTO host_readings SELECT left(host, 255), taken_at, telemetry FROM batch WHERE telemetry <> '{}'),"
    " services AS ("
    "  INSERT INTO service_builds AS t SELECT service, build_id, max(taken_at) FROM part GROUP BY 1, 2"
    "  ON CONFLICT (service, build_id) DO UPDATE SET last_at = greatest(t.last_at, excluded.last_at)),"
    " builds AS ("
    "  INSERT INTO build_totals AS t"
    "  SELECT build_id, source, sum(samples), sum(traced), sum(cpu_seconds), max(path), max(taken_at)"
    "  FROM (SELECT build_id, source, samples, traced, cpu_seconds, path, taken_at FROM part UNION ALL"
    /* Where a build was seen decides whether public servers may be asked, also if it only ever calls others. */
    "    SELECT key, source, 0, 0, 0, value, taken_at FROM batch, jsonb_each_text(stacks -> 'paths')) seen"
    "  GROUP BY 1, 2 ON CONFLICT (build_id, source) DO UPDATE SET samples = t.samples + excluded.samples,"
    "    traced = t.traced + excluded.traced, cpu_seconds = t.cpu_seconds + excluded.cpu_seconds,"
    "    path = excluded.path, last_at = greatest(t.last_at, excluded.last_at)),"
    " sources AS ("
    "  INSERT INTO source_totals AS t SELECT source, count(*), sum(batch_samples), max(taken_at) FROM batch"
    "  WHERE batch_samples > 0 OR binaries <> '[]' GROUP BY 1"
    "  ON CONFLICT (source) DO UPDATE SET batches = t.batches + excluded.batches,"
    "    samples = t.samples + excluded.samples, last_at = greatest(t.last_at, excluded.last_at)),"
    " drops AS ("
    "  INSERT INTO drop_totals AS t SELECT left(key, 200), sum(value::bigint) FROM batch, jsonb_each(dropped) GROUP BY "
    "1"
    "  ON CONFLICT (reason) DO UPDATE SET count = t.count + excluded.count),"
    " ends AS ("
    "  INSERT INTO trace_end_totals AS t"
    "  SELECT build_id, left(key, 200), sum(value::bigint) FROM part, jsonb_each(trace_ends) GROUP BY 1, 2"
    "  ON CONFLICT (build_id, reason) DO UPDATE SET count = t.count + excluded.count)"
    " SELECT count(*) = " ACCOUNT_STEP ","
    "  enqueue_refreshes(ARRAY(SELECT DISTINCT build_id FROM part), now() + $1 * interval '1 s') FROM taken";

static bool account_step(Db *db, unsigned refresh_delay_s, bool *more, GError **error)
{
    g_autoptr(Db) transaction = db_begin(db, error);
    if (!transaction || !sql_run(transaction, "SELECT pg_advisory_xact_lock(" SQL_LOCK_ACCOUNT ")", SQL_NO_ARGS, error))
        return false;
    g_autoptr(PGresult) rows = sql_query(transaction, account_sql, SQL_ARGS(SQL_INT(refresh_delay_s)), error);
    *more = rows && sql_bool(rows, 0, 0);
    return rows && db_commit(transaction, error);
}

bool batches_account(Db *db, unsigned refresh_delay_s, bool *found_any, GError **error)
{
    int64_t waiting;
    if (!sql_query_int(db, "SELECT (EXISTS (SELECT FROM arrivals))::int", SQL_NO_ARGS, &waiting, error))
        return false;
    *found_any = waiting;
    for (bool more = waiting; more;)
        if (!account_step(db, refresh_delay_s, &more, error))
            return false;
    return true;
}

GArray *batches_build_hours(Db *db, const char *build_id, int64_t first, int64_t last, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db,
                                         "SELECT hour, samples, last_slice, last_batch FROM build_hours"
                                         " WHERE build_id = $1 AND hour BETWEEN $2 AND $3 ORDER BY hour",
                                         SQL_ARGS(build_id, SQL_INT(first), SQL_INT(last)), error);
    if (!rows)
        return NULL;
    GArray *hours = g_array_new(FALSE, FALSE, sizeof(BuildHour));
    for (int row = 0; row < PQntuples(rows); row++) {
        BuildHour hour = {sql_int(rows, row, 0), sql_int(rows, row, 1), sql_int(rows, row, 2), ""};
        g_strlcpy(hour.last_batch, sql_text(rows, row, 3), sizeof hour.last_batch);
        g_array_append_val(hours, hour);
    }
    return hours;
}

bool batches_hour_existed(Db *db, const char *build_id, const BuildHour *state, bool *existed, GError **error)
{
    int64_t found;
    bool ok = sql_query_int(
        db, "SELECT count(*) FROM slices WHERE build_id = $1 AND hour = $2 AND id = $3 AND batch_id = $4",
        SQL_ARGS(build_id, SQL_INT(state->hour), SQL_INT(state->last_slice), state->last_batch), &found, error);
    *existed = found > 0;
    return ok;
}

static void slice_clear(void *slice)
{
    g_free(((Slice *)slice)->blob);
}

GArray *batches_slices(Db *db, const char *build_id, const BuildHour *hour, int64_t after_slice, const char *filter,
                       GError **error)
{
    g_autoptr(PGresult) rows = sql_query(
        db,
        "SELECT b.blob, s.samples FROM slices s JOIN batches b ON b.id = s.batch_id,"
        " jsonb_to_record($5) AS f(service text, host text, labels jsonb, since bigint, until bigint, \"except\" jsonb)"
        " WHERE s.build_id = $1 AND s.hour = $2 AND s.id > $3 AND s.id <= $4"
        " AND (" SQL_BATCH_IS_SELECTED ") IS NOT false"
        " AND NOT EXISTS (SELECT FROM jsonb_to_recordset(f.except) AS x(host text, since bigint, until bigint)"
        "   WHERE (b.host = x.host AND b.taken_at >= to_timestamp(x.since) AND b.taken_at < to_timestamp(x.until))"
        "   IS NOT false)",
        SQL_ARGS(build_id, SQL_INT(hour->hour), SQL_INT(after_slice), SQL_INT(hour->last_slice), filter), error);
    if (!rows)
        return NULL;
    GArray *slices = g_array_new(FALSE, FALSE, sizeof(Slice));
    g_array_set_clear_func(slices, slice_clear);
    for (int row = 0; row < PQntuples(rows); row++) {
        Slice slice = {g_strdup(sql_text(rows, row, 0)), sql_int(rows, row, 1)};
        g_array_append_val(slices, slice);
    }
    return slices;
}
