#include "storage/versions.h"

#include "storage/sql.h"

#define LINE_COLUMNS                                                                                                   \
    "id, flavor, selector, latest, pinned, coalesce(considered, ''), coalesce(corrected_at::text, ''),"                \
    " corrected_at > (SELECT created_at FROM versions WHERE id = latest),"                                             \
    " selector <> '{}' AND pulled_at < now() - $2 * interval '1 day' AS idle"

void line_free(Line *line)
{
    if (!line)
        return;
    g_free(line->flavor);
    g_free(line->selector);
    g_free(line->considered);
    g_free(line->corrected_at);
    g_free(line);
}

static Line *read_line(const PGresult *rows, int row)
{
    Line *line = g_new(Line, 1);
    *line = (Line){sql_int(rows, row, 0),
                   g_strdup(sql_text(rows, row, 1)),
                   g_strdup(sql_text(rows, row, 2)),
                   sql_int(rows, row, 3),
                   sql_int(rows, row, 4),
                   g_strdup(sql_text(rows, row, 5)),
                   g_strdup(sql_text(rows, row, 6)),
                   sql_bool(rows, row, 7),
                   sql_bool(rows, row, 8)};
    return line;
}

bool lines_find(Db *db, const Name *name, const char *flavor, const char *selector, Line **line, GError **error)
{
    g_autoptr(PGresult) rows =
        sql_query(db, "SELECT " LINE_COLUMNS " FROM lines WHERE name_id = $1 AND flavor = $3 AND selector = $4",
                  SQL_ARGS(SQL_INT(name->id), SQL_INT(LINE_IDLE_DAYS), flavor, selector), error);
    *line = rows && PQntuples(rows) ? read_line(rows, 0) : NULL;
    return rows != NULL;
}

Line *lines_ensure(Db *db, const Name *name, const char *flavor, const char *selector, GError **error)
{
    Line *line = NULL;
    if (!sql_run(db,
                 "INSERT INTO lines (name_id, flavor, selector) SELECT $1, $2, $3"
                 " WHERE (SELECT count(*) FROM lines WHERE name_id = $1) < $4 ON CONFLICT DO NOTHING",
                 SQL_ARGS(SQL_INT(name->id), flavor, selector, SQL_INT(MAX_LINES_PER_NAME)), error) ||
        !lines_find(db, name, flavor, selector, &line, error))
        return NULL;
    if (!line)
        error_set(error, ANNEAL_ERROR_TOO_LARGE, "use one that was pulled before, or another name",
                  "%s has reached the limit of %d different selections", name->text, MAX_LINES_PER_NAME);
    return line;
}

bool lines_state(Db *db, const char *name, int64_t *state, GError **error)
{
    return sql_query_int(db, "SELECT state_of_name($1)", SQL_ARGS(name), state, error);
}

bool lines_note_pull(Db *db, const Line *line, GError **error)
{
    return sql_run(db, "UPDATE lines SET pulled_at = now() WHERE id = $1 AND pulled_at < now() - interval '1 day'",
                   SQL_ARGS(SQL_INT(line->id)), error);
}

bool lines_note_considered(Db *db, const Line *line, const char *digest, GError **error)
{
    return sql_run(db, "UPDATE lines SET considered = $2 WHERE id = $1", SQL_ARGS(SQL_INT(line->id), digest), error);
}

GPtrArray *lines_active(Db *db, const Name *name, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(
        db, "SELECT * FROM (SELECT " LINE_COLUMNS " FROM lines WHERE name_id = $1) l WHERE NOT idle ORDER BY id",
        SQL_ARGS(SQL_INT(name->id), SQL_INT(LINE_IDLE_DAYS)), error);
    if (!rows)
        return NULL;
    GPtrArray *lines = g_ptr_array_new_with_free_func((GDestroyNotify)line_free);
    for (int row = 0; row < PQntuples(rows); row++)
        g_ptr_array_add(lines, read_line(rows, row));
    return lines;
}

bool versions_get(Db *db, int64_t id, Version *version, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db,
                                         "SELECT digest, coalesce(model, ''), samples, traced, "
                                         "greatest(floor(extract(epoch FROM now() - created_at)), 0)"
                                         " FROM versions WHERE id = $1",
                                         SQL_ARGS(SQL_INT(id)), error);
    if (!rows)
        return false;
    if (!PQntuples(rows))
        return error_fail(error, ANNEAL_ERROR_FAILED, NULL, "version %" G_GINT64_FORMAT " is not in the database", id);
    *version = (Version){
        .id = id, .samples = sql_int(rows, 0, 2), .traced = sql_int(rows, 0, 3), .age_s = sql_int(rows, 0, 4)};
    g_strlcpy(version->digest, sql_text(rows, 0, 0), sizeof version->digest);
    g_strlcpy(version->model, sql_text(rows, 0, 1), sizeof version->model);
    return true;
}

bool versions_add(Db *db, const Line *line, Version *version, const VersionOrigin *origin, GError **error)
{
    g_autofree char *builds = json_dumps(origin->builds, JSON_COMPACT);
    return sql_query_int(
        db,
        "WITH line AS (SELECT id, latest FROM lines WHERE id = $1 AND coalesce(latest, 0) = $2 FOR NO KEY UPDATE),"
        " added AS (INSERT INTO versions (line_id, parent, digest, model, reason, drift, samples, traced, builds)"
        "  SELECT id, latest, $3, nullif($4, ''), $5, $6, $7, $8, $9 FROM line RETURNING id),"
        " filed AS (INSERT INTO version_files SELECT id, $10, $3 FROM added),"
        " moved AS (UPDATE lines SET latest = added.id FROM added WHERE lines.id = $1)"
        " SELECT max(id) FROM added",
        SQL_ARGS(SQL_INT(line->id), SQL_INT(line->latest), version->digest, version->model, origin->reason,
                 SQL_REAL(origin->drift), SQL_INT(version->samples), SQL_INT(version->traced), builds, origin->format),
        &version->id, error);
}

bool versions_note_damage(Db *db, int64_t id, GError **error)
{
    return sql_run(db,
                   "WITH line AS (UPDATE lines SET corrected_at = now() WHERE latest = $1 RETURNING name_id)"
                   " SELECT enqueue_job('', 'refresh', name, now()) FROM line JOIN names ON names.id = name_id",
                   SQL_ARGS(SQL_INT(id)), error);
}

static void read_file(const PGresult *rows, VersionFile *file)
{
    *file = (VersionFile){0};
    if (!PQntuples(rows))
        return;
    file->version = sql_int(rows, 0, 0);
    g_strlcpy(file->format, sql_text(rows, 0, 1), sizeof file->format);
    g_strlcpy(file->digest, sql_text(rows, 0, 2), sizeof file->digest);
}

bool versions_file(Db *db, int64_t version, const char *format, VersionFile *file, GError **error)
{
    g_autoptr(PGresult) rows =
        sql_query(db, "SELECT version_id, format, digest FROM version_files WHERE version_id = $1 AND format = $2",
                  SQL_ARGS(SQL_INT(version), format), error);
    if (rows)
        read_file(rows, file);
    return rows != NULL;
}

bool versions_add_file(Db *db, const VersionFile *file, GError **error)
{
    return sql_run(db, "INSERT INTO version_files VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                   SQL_ARGS(SQL_INT(file->version), file->format, file->digest), error);
}

bool versions_find_file(Db *db, const Name *name, const char *prefix, VersionFile *file, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(
        db,
        "SELECT DISTINCT ON (f.digest) f.version_id, f.format, f.digest"
        " FROM version_files f JOIN versions v ON v.id = f.version_id JOIN lines l ON l.id = v.line_id"
        " WHERE l.name_id = $1 AND f.digest >= $2 AND f.digest < $2 || 'g' ORDER BY f.digest, f.version_id LIMIT 2",
        SQL_ARGS(SQL_INT(name->id), prefix), error);
    if (!rows)
        return false;
    g_autofree char *remedy = g_strdup_printf("`anneal versions %s` lists them", name->text);
    if (PQntuples(rows) == 0)
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, remedy, "%s has no version %s", name->text, prefix);
    if (PQntuples(rows) > 1)
        return error_fail(error, ANNEAL_ERROR_USAGE, "give more digits", "several versions of %s begin with %s",
                          name->text, prefix);
    read_file(rows, file);
    return true;
}

bool versions_pin(Db *db, const Name *name, const char *digest, GError **error)
{
    return sql_run(db,
                   "WITH chosen AS (SELECT v.line_id, max(v.id) AS id"
                   "  FROM version_files f JOIN versions v ON v.id = f.version_id JOIN lines l ON l.id = v.line_id"
                   "  WHERE l.name_id = $1 AND f.digest = $2 GROUP BY 1),"
                   " kept AS (UPDATE versions SET was_pinned = true WHERE id IN (SELECT id FROM chosen))"
                   " UPDATE lines SET pinned = chosen.id FROM chosen WHERE lines.id = chosen.line_id",
                   SQL_ARGS(SQL_INT(name->id), digest), error);
}

bool versions_unpin(Db *db, const Name *name, int64_t *lines, GError **error)
{
    return sql_query_int(
        db,
        "WITH freed AS (UPDATE lines SET pinned = NULL WHERE name_id = $1 AND pinned IS NOT NULL RETURNING id)"
        " SELECT count(*) FROM freed",
        SQL_ARGS(SQL_INT(name->id)), lines, error);
}
