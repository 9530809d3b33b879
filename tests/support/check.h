/* cmocka, and assertions for the GError convention. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/* Fails the test, with the error's message, unless ok is true and *error is unset. */
void check_ok(bool ok, GError **error);
/* Fails the test unless ok is false and *error has this code and a message holding text. Clears *error. */
void check_fails(bool ok, GError **error, AnnealErrorCode code, const char *text);
