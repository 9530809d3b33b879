#include "cli/report.h"

#include <stdio.h>
#include <time.h>

#include "base/log.h"

ReportText report_count(int64_t count)
{
    ReportText result = {""};
    char digits[24], *out = result.text;
    int length = g_snprintf(digits, sizeof digits, "%" G_GINT64_FORMAT, count);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

ReportText report_percent(double part, double whole)
{
    ReportText result;
    g_snprintf(result.text, sizeof result.text, "%.1f%%", whole > 0 ? 100 * part / whole : 0);
    return result;
}

ReportText report_quantity(double value, const char *unit)
{
    static const char *const prefixes[] = {"", "m", "u", "n"};
    size_t prefix = 0;
    for (; g_strcmp0(unit, "s") == 0 && value < 1 && prefix + 1 < G_N_ELEMENTS(prefixes); prefix++)
        value *= 1000;
    ReportText result;
    g_snprintf(result.text, sizeof result.text, "%.*f%s%s%s", (value < 100) + (value < 10) + (value < 1), value,
               *unit ? " " : "", prefixes[prefix], unit);
    return result;
}

ReportText report_ago(int64_t then)
{
    static const struct {
        int64_t seconds;
        const char *name;
    } units[] = {{86400, "days"}, {3600, "hours"}, {60, "min"}, {1, "s"}};
    ReportText result = {"never"};
    int64_t age = MAX(time(NULL) - then, 0);
    size_t unit = 0;
    while (unit + 1 < G_N_ELEMENTS(units) && age < 2 * units[unit].seconds)
        unit++;
    if (then)
        g_snprintf(result.text, sizeof result.text, "%" G_GINT64_FORMAT " %s ago", age / units[unit].seconds,
                   units[unit].name);
    return result;
}

ReportText report_time(int64_t then)
{
    ReportText result = {""};
    struct tm parts;
    if (gmtime_r(&(time_t){then}, &parts))
        strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return result;
}

void report_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *printable = log_printable(g_strchomp(text));
    puts(printable);
}

void report_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    putchar('\n');
}

char *report_exclusion(const json_t *exclusion)
{
    GString *text = g_string_new("samples");
    if (json_text(exclusion, "build_id"))
        g_string_append_printf(text, " of build %s", json_text(exclusion, "build_id"));
    if (json_text(exclusion, "host"))
        g_string_append_printf(text, " from host %s", json_text(exclusion, "host"));
    if (json_int(exclusion, "since"))
        g_string_append_printf(text, " since %s", report_time(json_int(exclusion, "since")).text);
    if (json_int(exclusion, "until"))
        g_string_append_printf(text, " until %s", report_time(json_int(exclusion, "until")).text);
    if (json_text(exclusion, "note"))
        g_string_append_printf(text, " (%s)", json_text(exclusion, "note"));
    return g_string_free(text, FALSE);
}

char *report_advice(const json_t *advice)
{
    return g_strjoin("; ", json_text(advice, "cause"), json_text(advice, "remedy"), NULL);
}

void report_join(GString *list, const json_t *items)
{
    JSON_FOR_EACH (item, items)
        g_string_append_printf(list, "%s%s", list->len ? ", " : "",
                               json_is_string(item) ? json_string_value(item)
                                                    : report_count(json_integer_value(item)).text);
    for (void *at = json_object_iter((json_t *)items); at; at = json_object_iter_next((json_t *)items, at))
        g_string_append_printf(list, "%s%s=%s", list->len ? ", " : "", json_object_iter_key(at),
                               json_string_value(json_object_iter_value(at)));
}

int report_widest(const json_t *rows, const char *key, size_t least)
{
    enum { WIDEST = 60 };
    JSON_FOR_EACH (row, rows)
        least = MAX(least, json_string_length(json_object_get(row, key)));
    return (int)MIN(least, WIDEST);
}
