/* The test programs include no system header, so that they build for any target. */
#pragma once

extern volatile int sink;

struct point {
    long x, y, z;
};

int helper(int n);
int weigh(const struct point *point, int unused);
__attribute__((cold, noinline)) void complain(int n);

static inline int square(int n)
{
    sink = n;
    return n * n;
}

static inline int sum_of_squares(int a, int b)
{
    return square(a) + square(b);
}
