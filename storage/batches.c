#include "storage/batches.h"

#include "storage/jobs.h"
#include "storage/sql.h"

#define ACCOUNT_STEP "1000"

/* clang-format off */

bool batches_add(Db *db, const char *blob, const json_t *summary, BatchOutcome *outcome, GError **error)
{
    g_autofree char *text = json_dumps(summary, JSON_COMPACT);
    g_autoptr(PGresult) rows = sql_query(db, "SELECT add_batch($1, $2, $3, $4)",
        SQL_ARGS(json_text(summary, "id"), SQL_INT(json_int(summary, "taken")), blob, text), error);
    if (rows)
        *outcome = !sql_text(rows, 0, 0) ? BATCH_TOO_OLD : sql_bool(rows, 0, 0) ? BATCH_ADDED : BATCH_DUPLICATE;
    return rows != NULL;
}

static const char account_sql[] =
    "WITH taken AS ("
    "  DELETE FROM arrivals WHERE id = ANY (ARRAY(SELECT id FROM arrivals ORDER BY id LIMIT " ACCOUNT_STEP "))"
    "  RETURNING *),"
    " batch AS ("
    "  SELECT s.*, blob, received_at, taken_at, floor(date_part('epoch', taken_at))::bigint AS at,"
    "    stream_of(service) AS stream, hashtextextended(blob, 0) AS digest,"
    "    md5(jsonb_build_array(service, host, labels, jobs)::text)::uuid AS series"
    "  FROM taken, jsonb_to_record(summary) AS s(taken bigint, bytes bigint, host text, service text, labels jsonb,"
    "    jobs jsonb, source text, samples bigint, dropped jsonb, binaries jsonb, events jsonb, paths jsonb,"
    "    telemetry jsonb, stack_samples jsonb),"
    "  least(to_timestamp(nullif(s.taken, 0)), received_at) taken_at),"
    " part AS ("
    "  SELECT source, taken_at, at, stream, service, digest, p.* FROM batch, jsonb_to_recordset(binaries)"
    "  AS p(build_id text, path text, samples bigint, traced bigint, cpu_seconds float8, trace_ends jsonb)),"
    /* A batch with neither counts nor stacks has nothing to roll up. */
    " piece AS ("
    "  INSERT INTO pieces (tier, at, stream, service, series, host, labels, jobs, blob, bytes, batches, digest, builds,"
    "                      events, parent, host_parent, created_at)"
    "  SELECT 'batches', at, stream, service, series, host, labels, jobs, blob, bytes, 1, digest,"
    "    (SELECT coalesce(jsonb_object_agg(b ->> 'build_id', b -> 'samples'), '{}')"
    "     FROM jsonb_array_elements(binaries) b), events, no_parent, no_parent, received_at"
    "  FROM batch, LATERAL (SELECT CASE WHEN binaries = '[]' AND events = '{}' THEN 0 END AS no_parent) n"
    "  RETURNING stream, parent),"
    " hours AS ("
    "  INSERT INTO build_hours AS t SELECT build_id, at / 3600, sum(samples), sum(cpu_seconds), bit_xor(digest)"
    "  FROM part GROUP BY 1, 2 ON CONFLICT (build_id, hour) DO UPDATE SET samples = t.samples + excluded.samples,"
    "    cpu_seconds = t.cpu_seconds + excluded.cpu_seconds, digest = t.digest # excluded.digest),"
    " readings AS ("
    "  INSERT INTO host_readings SELECT left(host, 255), taken_at, telemetry FROM batch WHERE telemetry <> '{}'),"
    " build_services AS ("
    "  INSERT INTO service_builds AS t SELECT build_id, stream, left(service, 200), max(taken_at) FROM part"
    "  GROUP BY 1, 2, 3 ON CONFLICT (build_id, stream) DO UPDATE SET last_at = greatest(t.last_at, excluded.last_at)),"
    " event_services AS ("
    "  INSERT INTO service_events AS t SELECT event, stream, left(service, 200), max(taken_at)"
    "  FROM batch, jsonb_object_keys(events) event"
    "  GROUP BY 1, 2, 3 ON CONFLICT (event, stream) DO UPDATE SET last_at = greatest(t.last_at, excluded.last_at)),"
    " event_sums AS ("
    "  INSERT INTO event_totals AS t SELECT key, sum(value::bigint), max(taken_at) FROM batch, jsonb_each(stack_samples)"
    "  GROUP BY 1 ON CONFLICT (event) DO UPDATE SET samples = t.samples + excluded.samples,"
    "    last_at = greatest(t.last_at, excluded.last_at)),"
    " seen_series AS ("
    "  INSERT INTO series AS t SELECT series, service, host, labels, max(taken_at) FROM batch WHERE events <> '{}'"
    "  GROUP BY 1, 2, 3, 4 ON CONFLICT (id) DO UPDATE SET last_at = greatest(t.last_at, excluded.last_at)),"
    " builds AS ("
    "  INSERT INTO build_totals AS t"
    "  SELECT build_id, source, sum(samples), sum(traced), sum(cpu_seconds), max(path), max(taken_at)"
    "  FROM (SELECT build_id, source, samples, traced, cpu_seconds, path, taken_at FROM part UNION ALL"
    /* Where a build was seen decides whether public servers may be asked, also if it only ever calls others. */
    "    SELECT key, source, 0, 0, 0, value, taken_at FROM batch, jsonb_each_text(paths)) seen"
    "  GROUP BY 1, 2 ON CONFLICT (build_id, source) DO UPDATE SET samples = t.samples + excluded.samples,"
    "    traced = t.traced + excluded.traced, cpu_seconds = t.cpu_seconds + excluded.cpu_seconds,"
    "    path = excluded.path, last_at = greatest(t.last_at, excluded.last_at)),"
    " sources AS ("
    "  INSERT INTO source_totals AS t SELECT source, count(*), sum(samples), max(taken_at) FROM batch"
    "  WHERE samples > 0 OR binaries <> '[]' GROUP BY 1"
    "  ON CONFLICT (source) DO UPDATE SET batches = t.batches + excluded.batches,"
    "    samples = t.samples + excluded.samples, last_at = greatest(t.last_at, excluded.last_at)),"
    " drops AS ("
    "  INSERT INTO drop_totals AS t SELECT left(key, 200), sum(value::bigint) FROM batch, jsonb_each(dropped)"
    "  GROUP BY 1 ON CONFLICT (reason) DO UPDATE SET count = t.count + excluded.count),"
    " ends AS ("
    "  INSERT INTO trace_end_totals AS t"
    "  SELECT build_id, left(key, 200), sum(value::bigint) FROM part, jsonb_each(trace_ends) GROUP BY 1, 2"
    "  ON CONFLICT (build_id, reason) DO UPDATE SET count = t.count + excluded.count)"
    " SELECT (SELECT count(*) = " ACCOUNT_STEP " FROM taken),"
    "  count(enqueue_job('', '" JOB_ROLL_UP_SERVICE "', stream::text, now() + $1 * interval '1 s'))"
    " FROM (SELECT DISTINCT stream FROM piece WHERE parent IS NULL ORDER BY 1) streams";

static bool account_step(Db *db, unsigned roll_up_delay_s, bool *more, GError **error)
{
    g_autoptr(Db) transaction = db_begin(db, error);
    if (!transaction || !sql_run(transaction, "SELECT pg_advisory_xact_lock(" SQL_LOCK_ACCOUNT ")", SQL_NO_ARGS, error))
        return false;
    g_autoptr(PGresult) rows = sql_query(transaction, account_sql, SQL_ARGS(SQL_INT(roll_up_delay_s)), error);
    *more = rows && sql_bool(rows, 0, 0);
    return rows && db_commit(transaction, error);
}

bool batches_account(Db *db, unsigned roll_up_delay_s, bool *found_any, GError **error)
{
    int64_t waiting;
    if (!sql_query_int(db, "SELECT (EXISTS (SELECT FROM arrivals))::int", SQL_NO_ARGS, &waiting, error))
        return false;
    *found_any = waiting;
    for (bool more = waiting; more;)
        if (!account_step(db, roll_up_delay_s, &more, error))
            return false;
    return true;
}

GArray *batches_build_hours(Db *db, const char *build_id, int64_t first, int64_t last, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db,
        "SELECT hour, samples, digest FROM build_hours WHERE build_id = $1 AND hour BETWEEN $2 AND $3 ORDER BY hour",
        SQL_ARGS(build_id, SQL_INT(first), SQL_INT(last)), error);
    if (!rows)
        return NULL;
    GArray *hours = g_array_new(FALSE, FALSE, sizeof(BuildHour));
    for (int row = 0; row < PQntuples(rows); row++) {
        BuildHour hour = {sql_int(rows, row, 0), sql_int(rows, row, 1), sql_int(rows, row, 2)};
        g_array_append_val(hours, hour);
    }
    return hours;
}

bool batches_overdue(Db *db, int64_t seconds, int64_t most, int64_t *count, GError **error)
{
    return sql_query_int(db,
        "SELECT count(*) FROM (SELECT FROM ("
        "  SELECT received_at FROM arrivals"
        "  UNION ALL SELECT created_at FROM pieces WHERE tier = 'batches' AND parent IS NULL) waiting"
        " WHERE received_at < " SQL_AGO("$1") " LIMIT $2) overdue",
        SQL_ARGS(SQL_INT(seconds), SQL_INT(most)), count, error);
}
