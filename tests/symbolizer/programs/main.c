/* Nested inlining, a cold path, twins that a linker can fold, and a large function that it can discard. */
#include "shared.h"

volatile int sink;

#ifdef DISCARDED
#define TEN(statement)                                                                                                 \
    statement statement statement statement statement statement statement statement statement statement
int never_called(int n)
{
    TEN(TEN(TEN(n += square(n);)))
    return n;
}
#endif

__attribute__((noinline)) int first_twin(int n)
{
    return n * 77 + sink;
}

__attribute__((noinline)) int second_twin(int n)
{
    return n * 77 + sink;
}

__attribute__((noinline)) static long norm(const struct point *point, int scale)
{
    return point->x * scale + sink;
}

__attribute__((noinline)) int work(int n)
{
    int total = 0;
    for (int i = 0; i < n; i++) {
        if (__builtin_expect(sink == 12345, 0)) {
            complain(total);
            complain(square(i));
        }
        total += i & 1 ? sum_of_squares(i, n) : helper(i);
    }
    return total;
}

int main(int argc, char **argv)
{
    struct point point = {argc, argv[0][0], 3};
    return (work(argc) + first_twin(argc) + second_twin(argc) + norm(&point, 3) + weigh(&point, 0)) == 1;
}
