/* Suggestions for mistyped names. */
#pragma once

/* The candidate that word is most likely a slip for, or NULL if none is close. candidates ends with NULL. */
const char *spelling_nearest(const char *word, const char *const *candidates);
