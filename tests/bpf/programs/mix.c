/* Branches that hang on the C library, floating point, division, thread-local storage and the vdso. */
#include <ctype.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WORDS = 200 };

static _Thread_local unsigned long state = 1;
static jmp_buf way_out;

static unsigned long below(unsigned long limit)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 20) % limit;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static long text_round(void)
{
    char *words[WORDS], line[400];
    long score = 0;
    for (int i = 0; i < WORDS; i++) {
        size_t length = below(8) ? below(20) : below(300);
        memset(line, 'a', length);
        snprintf(line + length, sizeof line - length, "%lu,%x", below(1000), (unsigned)below(99));
        words[i] = strdup(line);
    }
    qsort(words, WORDS, sizeof *words, by_text);
    for (int i = 1; i < WORDS; i++) {
        size_t length = strlen(words[i]), other = strlen(words[i - 1]);
        memmove(line + 1, memcpy(line, words[i], length + 1), length + 1);
        if (memcmp(line + 1, words[i - 1], length < other ? length : other) > 0 && isdigit(strchr(line, ',')[1]))
            score += strtol(line + strspn(line, "a,"), NULL, 10) / (long)(strcspn(line, "0123") + 1);
        if (strrchr(line, '7') > (char *)memchr(line, ',', length + 1) || strncasecmp(line, "AAAA", 4) == 0)
            score++;
        free(words[i - 1]);
    }
    free(words[WORDS - 1]);
    return score;
}

static long number_round(void)
{
    long score = 0;
    for (int i = 0; i < 2000; i++) {
        double x = (double)below(2000) / 7 - 100, y = sqrt(fabs(x)) * 1.5 + floor(x / 3);
        float z = (float)x * 0.25F;
        if (y > x || (long)y % 3 == 0)
            score += z < 2.5F ? lround(y) : (long)fmin(exp(z / 50), log(1 + y * y));
        if ((long)(((__int128)state * state) % (below(1000) + 1)) > 400)
            score -= __builtin_popcountl(state) > 32 ? time(NULL) > 0 : __builtin_ctzl(state | 64);
    }
    return score;
}

__attribute__((noinline)) static void give_up(long score)
{
    longjmp(way_out, score % 2 ? 1 : 2);
}

int main(void)
{
    for (volatile int round = 0; round < 3000; round++) {
        if (setjmp(way_out) == 0)
            give_up(text_round() + number_round());
    }
    return 0;
}
