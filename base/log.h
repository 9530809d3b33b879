/* Messages and progress, on stderr. Results belong on stdout. Tokens and passwords are taken out of messages. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Prints one line, prefixed with the program's name. Control characters in it are made visible. */
void log_message(const char *format, ...) G_GNUC_PRINTF(1, 2);

typedef enum { LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR } LogLevel;

/* The same, with a level, and with fields for programs to read: an object, which it takes, or NULL. Only JSON
 * shows the fields, and shows them as they are. */
void log_event(LogLevel level, json_t *fields, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* For base/progress.h: draws a line on a terminal, which the next line of either kind replaces. NULL erases it. */
void log_status(const char *text);

/* Makes each later line a JSON object: time, level, message and the fields. Call it before starting threads. */
void log_use_json(void);

/* A copy of users' text that is safe on a terminal: valid UTF-8, with control characters written as \xNN. */
char *log_printable(const char *text);
/* A copy with *** for each token, and for the passwords in URLs and connection strings. */
char *log_redacted(const char *text);
