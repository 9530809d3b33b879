/* A program to profile. It spends its time in the function that its argument names. */
#include <stdio.h>
#include <stdlib.h>

static inline unsigned long mix(unsigned long value)
{
    return value % 3 ? value * 7 + 1 : value / 5 + 11;
}

#define WORK(name, step)                                                                                               \
    __attribute__((noinline)) unsigned long name(unsigned long rounds)                                                 \
    {                                                                                                                  \
        unsigned long value = (step);                                                                                  \
        for (unsigned long i = 0; i < rounds; i++)                                                                     \
            value = mix(value) + i * (step);                                                                           \
        return value;                                                                                                  \
    }

WORK(day, 3)
WORK(night, 5)
WORK(load_test, 9)

int main(int argc, char **argv)
{
    unsigned long rounds = argc > 2 ? strtoul(argv[2], NULL, 10) : 10;
    printf("%lu\n", argc > 1 && argv[1][0] == 'n'   ? night(rounds)
                    : argc > 1 && argv[1][0] == 'l' ? load_test(rounds)
                                                    : day(rounds));
    return 0;
}
