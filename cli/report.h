/* Printing the server's reports for people. */
#pragma once

#include "base/json.h"

enum { SHORT_DIGEST = 12 };

/* Returned by value, for use in a format: report_count(n).text */
typedef struct {
    char text[40];
} ReportText;

ReportText report_count(int64_t count);
ReportText report_percent(double part, double whole);
/* With three digits; the unit "s" takes a fitting prefix, as in "12.3 ms". */
ReportText report_quantity(double value, const char *unit);
/* "3 min ago", for a Unix time; "never" for 0. */
ReportText report_ago(int64_t then);
/* In UTC. */
ReportText report_time(int64_t then);

/* Prints one line to stdout, with the control characters in users' text made visible. */
void report_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
void report_json(const json_t *value);

/* An exclusion in words. */
char *report_exclusion(const json_t *exclusion);
/* One piece of advice: its cause and its remedy. */
char *report_advice(const json_t *advice);

/* Appends an array's names or numbers, or an object's KEY=VALUE pairs, to a list with commas. */
void report_join(GString *list, const json_t *items);
/* The width of a column for that member of every row. */
int report_widest(const json_t *rows, const char *key, size_t least);
