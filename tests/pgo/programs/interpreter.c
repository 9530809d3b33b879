/* A small program with what a profile must describe: inlining, loops that unroll and vectorize, several calls on one
 * line, calls through pointers, a tail call, a switch, local functions and a cold path. */
#include <stdio.h>
#include <stdlib.h>

#define OUTLINED __attribute__((noinline))

enum { SIZE = 64 };
int table[SIZE];

static inline unsigned mix(unsigned value)
{
    value ^= value >> 7;
    return value * 2654435761u;
}

static inline unsigned mix_twice(unsigned value)
{
    if (value & 1)
        return mix(value) + mix(value + 3);
    return value % 11 ? mix(value >> 1) : (unsigned)table[value % SIZE];
}

OUTLINED static unsigned local_sum(unsigned count)
{
    unsigned sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += (unsigned)table[i];
    return sum;
}

OUTLINED unsigned add(unsigned value)
{
    return value + local_sum(value % SIZE);
}

OUTLINED unsigned scramble(unsigned value)
{
    for (unsigned round = value % 5; round; round--)
        value = mix_twice(value + round);
    return value;
}

OUTLINED unsigned forward(unsigned value)
{
    return scramble(value ^ 5);
}

OUTLINED __attribute__((cold)) void complain(unsigned value)
{
    fprintf(stderr, "unlucky %u\n", value);
}

unsigned (*volatile operations[])(unsigned) = {add, scramble, forward};

OUTLINED unsigned step(unsigned state, unsigned turn)
{
    if (state == 0xdeadbeef)
        complain(turn);
    switch (state % 7) {
    case 0:
        table[turn % SIZE] = (int)state;
        break;
    case 3:
        state += add(turn) + add(state);
        break;
    default:
        state = operations[turn % 3](state);
    }
    return mix_twice(state + turn);
}

int main(int argc, char **argv)
{
    unsigned state = 1, turns = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1000;
    for (unsigned turn = 0; turn < turns; turn++)
        state = step(state, turn);
    printf("%u\n", state);
    return 0;
}
