/* A service that prices orders and sleeps, in turn. It runs for argv[1] orders, or until it is killed. */
#include <stdlib.h>
#include <unistd.h>

static volatile unsigned long result;

static inline __attribute__((always_inline)) void add_tax(unsigned long rounds)
{
    for (unsigned long i = 0; i < rounds; i++)
        result = result * 7 + i;
}

__attribute__((noinline)) void price_item(unsigned long rounds)
{
    add_tax(rounds);
}

__attribute__((noinline)) void check_out(void)
{
    price_item(3000000);
    result++;
}

__attribute__((noinline)) void browse(void)
{
    price_item(1000000);
    result++;
}

int main(int argc, char **argv)
{
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : -1; left; left--) {
        check_out();
        browse();
        result += usleep(5000);
    }
    return 0;
}
