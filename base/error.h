/* The one error domain. A function that can fail returns false or NULL and sets a final GError **. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ANNEAL_ERROR (anneal_error_quark())
GQuark anneal_error_quark(void);

typedef enum {
    ANNEAL_ERROR_FAILED,      /* our own or the machine's fault */
    ANNEAL_ERROR_USAGE,       /* a wrong command line; exit status 2 */
    ANNEAL_ERROR_INVALID,     /* damaged or unsuitable input; sending it again cannot help */
    ANNEAL_ERROR_TOO_LARGE,   /* input past a documented limit */
    ANNEAL_ERROR_NOT_FOUND,   /* what was asked for does not exist */
    ANNEAL_ERROR_DENIED,      /* a missing privilege or a refused token */
    ANNEAL_ERROR_CONFLICT,    /* the request contradicts what is stored */
    ANNEAL_ERROR_UNAVAILABLE, /* a peer is down or busy; trying again may help */
    ANNEAL_ERROR_BUSY,        /* the server sheds load; to its clients that is ANNEAL_ERROR_UNAVAILABLE */
} AnnealErrorCode;

/* Sets *error to the formatted cause, with what the user can do about it (or NULL). */
void error_set(GError **error, AnnealErrorCode code, const char *remedy, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* error_set as an expression that is false: `return error_fail(error, ...);`. */
#define error_fail(...) (error_set(__VA_ARGS__), false)

/* The remedy given to error_set; NULL if there was none or the error is of another domain. */
const char *error_remedy(const GError *error);

/* Prints the cause and remedy to stderr and returns the exit status for them: 2 for misuse, else 1. */
int error_report(const GError *error);
