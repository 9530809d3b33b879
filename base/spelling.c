#include "base/spelling.h"

#include <glib.h>
#include <string.h>

enum { LONGEST_WORD = 256 };

/* Levenshtein's distance, ignoring letter case. */
static size_t edits_between(const char *word, size_t length, const char *other)
{
    size_t row[LONGEST_WORD + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *other; other++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (g_ascii_tolower(word[i - 1]) != g_ascii_tolower(*other));
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

const char *spelling_nearest(const char *word, const char *const *candidates)
{
    size_t length = strlen(word), fewest = MAX(length / 3, 2) + 1;
    const char *nearest = NULL;
    for (; length <= LONGEST_WORD && *candidates; candidates++) {
        size_t edits = edits_between(word, length, *candidates);
        if (edits < fewest && edits < length) {
            fewest = edits;
            nearest = *candidates;
        }
    }
    return nearest;
}
