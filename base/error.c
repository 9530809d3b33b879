#include "base/error.h"

#include "base/log.h"

typedef struct {
    char *remedy;
} AnnealErrorPrivate;

static void anneal_error_private_init(AnnealErrorPrivate *extra)
{
    extra->remedy = NULL;
}

static void anneal_error_private_copy(const AnnealErrorPrivate *from, AnnealErrorPrivate *to)
{
    to->remedy = g_strdup(from->remedy);
}

static void anneal_error_private_clear(AnnealErrorPrivate *extra)
{
    g_free(extra->remedy);
}

/* NOLINTNEXTLINE(bugprone-sizeof-expression): inside GLib's macro */
G_DEFINE_EXTENDED_ERROR(AnnealError, anneal_error)

void error_set(GError **error, AnnealErrorCode code, const char *remedy, const char *format, ...)
{
    if (!error)
        return;
    va_list args;
    va_start(args, format);
    GError *made = g_error_new_valist(ANNEAL_ERROR, (int)code, format, args);
    va_end(args);
    anneal_error_get_private(made)->remedy = g_strdup(remedy);
    g_propagate_error(error, made);
}

const char *error_remedy(const GError *error)
{
    return error->domain == ANNEAL_ERROR ? anneal_error_get_private(error)->remedy : NULL;
}

int error_report(const GError *error)
{
    const char *remedy = error_remedy(error);
    log_event(LOG_LEVEL_ERROR, NULL, "%s%s%s", error->message, remedy ? "; " : "", remedy ? remedy : "");
    return error->domain == G_OPTION_ERROR || g_error_matches(error, ANNEAL_ERROR, ANNEAL_ERROR_USAGE) ? 2 : 1;
}
