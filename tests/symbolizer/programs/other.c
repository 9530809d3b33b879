#include "shared.h"

void complain(int n)
{
    sink = square(n);
}

int helper(int n)
{
    return sum_of_squares(n, n + 1);
}

/* GCC inlines the quick test and leaves the rest as a .part clone. */
static int mostly_quick(int n)
{
    if (__builtin_expect(n < 100, 1))
        return n;
    for (int i = 0; i < n; i++) {
        complain(i);
        complain(n + sink);
        complain(n * sink);
        complain(n - sink);
    }
    return sink;
}

int weigh(const struct point *point, int unused)
{
    return mostly_quick((int)point->y) + mostly_quick((int)point->z) + mostly_quick(sink) + unused;
}
