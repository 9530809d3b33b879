/* Running SQL; for the files of this folder only. sql must be a literal, since it is prepared once. */
#pragma once

#include <libpq-fe.h>
#include <stdint.h>

#include "storage/db.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

/* Parameters are text; NULL is SQL's null. */
typedef struct {
    const char *const *values;
    int count;
} SqlArgs;

#define SQL_ARGS(...) ((SqlArgs){(const char *[]){__VA_ARGS__}, G_N_ELEMENTS(((const char *[]){__VA_ARGS__}))})
#define SQL_NO_ARGS ((SqlArgs){NULL, 0})
#define SQL_INT(value) sql_format_int((char[24]){0}, value)
#define SQL_REAL(value) g_ascii_dtostr((char[G_ASCII_DTOSTR_BUF_SIZE]){0}, G_ASCII_DTOSTR_BUF_SIZE, value)
#define SQL_BOOL(value) ((value) ? "t" : "f")
const char *sql_format_int(char text[24], int64_t value);

/* Pieces of SQL text: a query's rows as a JSON array, a time as a Unix time, and the time some seconds ago. */
#define SQL_ROWS(query) "(SELECT coalesce(json_agg(r), '[]') FROM (" query ") r)"
#define SQL_UNIX(time) "extract(epoch FROM " time ")::bigint"
#define SQL_AGO(seconds) "now() - " seconds " * interval '1 s'"

/* Keys of advisory locks, as SQL text. */
#define SQL_LOCK_MIGRATE "7460001"
#define SQL_LOCK_ACCOUNT "7460002"
#define SQL_LOCK_DEBUG_SETS "7460003"
#define SQL_LOCK_BACKUP "7460030"

PGresult *sql_query(Db *db, const char *sql, SqlArgs args, GError **error);
bool sql_run(Db *db, const char *sql, SqlArgs args, GError **error);
/* For a query that yields exactly one value. */
bool sql_query_int(Db *db, const char *sql, SqlArgs args, int64_t *value, GError **error);
json_t *sql_query_json(Db *db, const char *sql, SqlArgs args, GError **error);
/* The first column of every row, ended by NULL. */
char **sql_query_strings(Db *db, const char *sql, SqlArgs args, GError **error);
/* Any number of statements, within a transaction. */
bool sql_run_script(Db *transaction, const char *script, GError **error);

/* Null reads as NULL, 0 or false. */
const char *sql_text(const PGresult *rows, int row, int column);
int64_t sql_int(const PGresult *rows, int row, int column);
bool sql_bool(const PGresult *rows, int row, int column);
