/* Suggestions for mistyped names. */
#pragma once

#include <glib.h>

/* The candidate that word is most likely a slip for, or NULL if none is close. candidates ends with NULL. */
const char *spelling_nearest(const char *word, const char *const *candidates);

/* A remedy: "did you mean 'X'?" for the nearest candidate, or else a copy of otherwise. */
char *spelling_suggest(const char *word, const char *const *candidates, const char *otherwise);

/* A remedy for the cause with which parsing by context failed: the nearest option to an unknown one, or else --help. */
char *spelling_suggest_option(GOptionContext *context, const GError *cause);
