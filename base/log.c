#include "base/log.h"

#include <stdbool.h>
#include <stdio.h>

#define ERASE_LINE "\033[K"
#define WITHOUT_WRAPPING(text) "\033[?7l" text "\033[?7h"

static bool uses_json;
static bool has_status; /* under stderr's lock */

char *log_printable(const char *text)
{
    size_t plain = 0;
    while (g_ascii_isprint(text[plain]))
        plain++;
    if (!text[plain])
        return g_strndup(text, plain);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (g_unichar_iscntrl(c))
            g_string_append_printf(out, "\\x%02x", c);
        else
            g_string_append_unichar(out, c);
    }
    return g_string_free(out, FALSE);
}

char *log_redacted(const char *text)
{
    static GRegex *secrets;
    if (g_once_init_enter(&secrets))
        g_once_init_leave(&secrets, g_regex_new("(?|(anneal_)[0-9a-f]{32,}"
                                                "|(://[^/:@\\s]*:)[^/\\s]+(?=@)"
                                                "|(password\\s*=\\s*)(?:'(?:[^'\\\\]|\\\\.)*+'|[^\\s&\"]+))",
                                                G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL));
    char *redacted = g_regex_replace(secrets, text, -1, 0, "\\1***", 0, NULL);
    return redacted ? redacted : g_strdup("***");
}

void log_use_json(void)
{
    uses_json = true;
}

static char *format_json(LogLevel level, json_t *fields, const char *message)
{
    static const char *const levels[] = {"info", "warning", "error"};
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%T.%fZ");
    json_t *line = json_pack("{s:s, s:s, s:s}", "time", time, "level", levels[level], "message", message);
    json_object_update_missing(line, fields);
    char *text = json_dumps(line, JSON_COMPACT | JSON_REAL_PRECISION(6));
    json_decref(line);
    return text;
}

G_GNUC_PRINTF(3, 0) static void write_line(LogLevel level, json_t *fields, const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    g_autofree char *redacted = log_redacted(text);
    g_autofree char *message = log_printable(redacted);
    g_autofree char *line = uses_json ? format_json(level, fields, message)
                                      : g_strconcat(g_get_prgname() ? g_get_prgname() : "anneal", ": ",
                                                    level == LOG_LEVEL_WARNING ? "warning: " : "", message, NULL);
    flockfile(stderr);
    fprintf(stderr, "%s%s\n", has_status ? ERASE_LINE : "", line);
    funlockfile(stderr);
    json_decref(fields);
}

void log_status(const char *text)
{
    g_autofree char *redacted = log_redacted(text ? text : "");
    g_autofree char *printable = log_printable(redacted);
    flockfile(stderr);
    if (text)
        fprintf(stderr, ERASE_LINE WITHOUT_WRAPPING("%s: %s") "\r", g_get_prgname(), printable);
    else if (has_status)
        fputs(ERASE_LINE, stderr);
    has_status = text != NULL;
    funlockfile(stderr);
}

void log_event(LogLevel level, json_t *fields, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line(level, fields, format, args);
    va_end(args);
}

void log_message(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line(LOG_LEVEL_INFO, NULL, format, args);
    va_end(args);
}
