#include "storage/stacks.h"

#include "storage/sql.h"

json_t *stack_choices(Db *db, const char *event, const char *service, GError **error)
{
    return sql_query_json(
        db,
        "SELECT json_build_object('events', ARRAY(SELECT DISTINCT event FROM service_events ORDER BY 1 LIMIT 50),"
        " 'services', ARRAY(SELECT service FROM service_events WHERE event = $1 LIMIT 10000),"
        " 'last_hour', (SELECT floor(date_part('epoch', max(last_at)) / 3600) FROM service_events"
        "               WHERE event = $1 AND (stream = stream_of($2)) IS NOT false))",
        SQL_ARGS(event, service), error);
}
