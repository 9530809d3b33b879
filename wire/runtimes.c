#include "wire/runtimes.h"

#include <string.h>

#include "base/spelling.h"

enum { ALL = 5 };

bool runtime_set_add(uint32_t *set, const char *name, GError **error)
{
    static const char *const names[] = {"python", "go", "java", "node", "perf-map", [ALL] = "all", "none", NULL};
    g_autofree char *lower = g_strstrip(g_ascii_strdown(name, -1));
    for (unsigned i = 0; names[i]; i++) {
        if (strcmp(lower, names[i]) == 0) {
            *set |= (i == ALL ? UINT32_MAX : 1U << i) & ((1U << ALL) - 1);
            return true;
        }
    }
    g_autofree char *remedy = spelling_suggest(lower, names, "choose among " RUNTIME_CHOICES);
    return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "there is no runtime '%.100s'", name);
}
