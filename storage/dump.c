#include "storage/dump.h"

#include <string.h>
#include <unistd.h>

#include "storage/garbage.h"
#include "storage/sql.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PQconninfoOption, PQconninfoFree)

/* The --dbname argument for a child. The password goes into its environment, where no process list shows it. */
static char *database_argument(const char *conninfo, char ***environment)
{
    g_autoptr(PQconninfoOption) options = PQconninfoParse(conninfo, NULL);
    if (!options) /* a bare name */
        return g_strconcat("--dbname=", conninfo, NULL);
    g_autofree char *this_process = g_strdup_printf("/proc/%d/", getpid());
    GString *argument = g_string_new("--dbname=application_name=anneal");
    for (const PQconninfoOption *option = options; option->keyword; option++) {
        if (option->val && strcmp(option->keyword, "password") == 0) {
            *environment = g_environ_setenv(*environment, "PGPASSWORD", option->val, TRUE);
        } else if (option->val) {
            g_autoptr(GString) value = g_string_new(option->val);
            g_string_replace(value, "/proc/self/", this_process, 1); /* the private database's socket */
            g_string_replace(value, "\\", "\\\\", 0);
            g_string_replace(value, "'", "\\'", 0);
            g_string_append_printf(argument, " %s='%s'", option->keyword, value->str);
        }
    }
    return g_string_free(argument, FALSE);
}

/* The database's own release if it is installed: an older program refuses it, and a newer one writes for its like. */
static char *find_program(Db *db, const char *name, GError **error)
{
    int64_t release;
    if (!sql_query_int(db, "SELECT current_setting('server_version_num')::int / 10000", SQL_NO_ARGS, &release, error))
        return NULL;
    char *path = postgres_find_program(name, SQL_INT(release));
    path = path ? path : postgres_find_program(name, "*");
    if (!path)
        error_set(error, ANNEAL_ERROR_FAILED, "install the postgresql-client package", "cannot find %s", name);
    return path;
}

/* options ends with NULL. */
static bool run_program(const Site *site, const char *name, const char **options, GError **error)
{
    g_auto(GStrv) environment = g_get_environ();
    g_autofree char *program = find_program(site->db, name, error);
    g_autofree char *database = database_argument(site->conninfo, &environment);
    if (!program)
        return false;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, program, database, "--no-password", "--no-owner", "--no-privileges",
                            "--no-comments", NULL);
    g_strv_builder_addv(builder, options);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autofree char *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, argv, environment, G_SPAWN_DEFAULT, NULL, NULL, NULL, &complaint, &status, error))
        return false;
    return status == 0 || error_fail(error, ANNEAL_ERROR_FAILED, NULL, "%s failed: %s", name,
                                     g_strdelimit(g_strstrip(complaint), "\n", ' '));
}

char **dump_write(const Site *site, const char *path, GError **error)
{
    static const char freeze[] =
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL idle_in_transaction_session_timeout = 0";
    g_autoptr(Db) moment = db_begin(site->db, error);
    g_auto(GStrv) snapshot = moment && sql_run_script(moment, freeze, error)
                                 ? sql_query_strings(moment, "SELECT pg_export_snapshot()", SQL_NO_ARGS, error)
                                 : NULL;
    if (!snapshot)
        return NULL;
    const char *options[] = {
        "--format=custom", "--exclude-table-data=installation", "--snapshot", snapshot[0], "--file", path, NULL};
    return run_program(site, "pg_dump", options, error) ? garbage_used_keys(moment, error) : NULL;
}

bool dump_check_room(const Site *site, GError **error)
{
    bool has_schema;
    return db_has_schema(site->db, &has_schema, error) &&
           (!has_schema ||
            error_fail(error, ANNEAL_ERROR_CONFLICT,
                       site->postgres ? "give it a new --data directory" : "give it a new, empty database",
                       "the database that is to be filled already holds an installation"));
}

bool dump_load(const Site *site, const char *path, GError **error)
{
    /* Without statistics, the first queries would be planned as for empty tables. */
    return run_program(site, "pg_restore", (const char *[]){"--single-transaction", path, NULL}, error) &&
           sql_run(site->db, "ANALYZE", SQL_NO_ARGS, error);
}
