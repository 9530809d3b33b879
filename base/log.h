/* Messages and progress, on stderr. Results belong on stdout. */
#pragma once

#include <glib.h>

/* Prints one line, prefixed with the program's name. Control characters in it are made visible. */
void log_message(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A copy of users' text that is safe on a terminal: valid UTF-8, with control characters written as \xNN. */
char *log_printable(const char *text);
