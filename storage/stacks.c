#include "storage/stacks.h"

#include <string.h>

#include "storage/sql.h"

GArray *stack_hours_find(Db *db, const char *event, const json_t *selection, GError **error)
{
    int64_t until = json_int(selection, "until");
    g_autoptr(PGresult) rows = sql_query(
        db,
        "SELECT hour, max(last_slice) FROM stack_hours WHERE event = $1 AND hour BETWEEN $2 AND $3"
        " AND (service = left($4, 200)) IS NOT false"
        " AND ($5::bigint = 0 OR hour IN (SELECT hour FROM order_hours WHERE order_id = $5)) GROUP BY 1 ORDER BY 1",
        SQL_ARGS(event, SQL_INT(json_int(selection, "since") / SECONDS_PER_HOUR),
                 SQL_INT(until ? (until - 1) / SECONDS_PER_HOUR : INT32_MAX), json_text(selection, "service"),
                 SQL_INT(json_int(selection, "job"))),
        error);
    if (!rows)
        return NULL;
    GArray *hours = g_array_new(FALSE, FALSE, sizeof(StackHour));
    for (int row = 0; row < PQntuples(rows); row++)
        g_array_append_vals(hours, &(StackHour){sql_int(rows, row, 0), sql_int(rows, row, 1)}, 1);
    return hours;
}

/* The mark at a slice; its batch is empty if there is no such slice. */
static bool read_mark(Db *db, const char *event, int64_t hour, int64_t slice, StackMark *mark, GError **error)
{
    g_auto(GStrv) found =
        sql_query_strings(db, "SELECT batch_id FROM stack_slices WHERE event = $1 AND hour = $2 AND id = $3",
                          SQL_ARGS(event, SQL_INT(hour), SQL_INT(slice)), error);
    mark->slice = slice;
    g_strlcpy(mark->batch, found && found[0] ? found[0] : "", sizeof mark->batch);
    return found != NULL;
}

bool stack_mark_existed(Db *db, const char *event, int64_t hour, const StackMark *mark, bool *existed, GError **error)
{
    StackMark stored;
    if (!read_mark(db, event, hour, mark->slice, &stored, error))
        return false;
    *existed = strcmp(stored.batch, mark->batch) == 0;
    return true;
}

char **stack_slices_find(Db *db, const char *event, const StackHour *hour, const json_t *selection, StackMark *mark,
                         GError **error)
{
    g_autofree char *text = json_dumps(selection, JSON_COMPACT);
    g_auto(GStrv) blobs = sql_query_strings(
        db,
        "SELECT b.blob FROM stack_slices s JOIN batches b ON b.id = s.batch_id,"
        " jsonb_to_record($5) AS f(service text, host text, labels jsonb, since bigint, until bigint, job jsonb)"
        " WHERE s.event = $1 AND s.hour = $2 AND s.id > $3 AND s.id <= $4"
        " AND (s.jobs @> f.job AND " SQL_BATCH_IS_SELECTED ") IS NOT false ORDER BY s.id",
        SQL_ARGS(event, SQL_INT(hour->hour), SQL_INT(mark->slice), SQL_INT(hour->last_slice), text), error);
    return blobs && read_mark(db, event, hour->hour, hour->last_slice, mark, error) ? g_steal_pointer(&blobs) : NULL;
}

json_t *stack_choices(Db *db, const char *event, const char *service, GError **error)
{
    return sql_query_json(
        db,
        "SELECT json_build_object('events', ARRAY(SELECT DISTINCT event FROM stack_hours ORDER BY 1 LIMIT 50),"
        " 'services', ARRAY(SELECT DISTINCT service FROM stack_hours WHERE event = $1 LIMIT 10000),"
        " 'last_hour', (SELECT max(hour) FROM stack_hours WHERE event = $1 AND (service = left($2, 200)) IS NOT "
        "false))",
        SQL_ARGS(event, service), error);
}
