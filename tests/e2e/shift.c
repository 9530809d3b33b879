/* A service that computes, touches fresh pages and sleeps, in turn, until it is killed. */
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 256 };

static volatile unsigned long result;

static inline __attribute__((always_inline)) void stir(void)
{
    for (unsigned long i = 0; i < 3000000; i++)
        result = result * 7 + i;
}

__attribute__((noinline)) void compute(void)
{
    stir();
}

__attribute__((noinline)) void touch_pages(void)
{
    volatile char *pages = mmap(NULL, PAGE * PAGES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; pages != MAP_FAILED && i < PAGES; i++)
        pages[i * PAGE] = 1;
    result += munmap((void *)pages, PAGE * PAGES);
}

__attribute__((noinline)) void rest(void)
{
    result += usleep(20000);
}

int main(void)
{
    for (;;) {
        compute();
        touch_pages();
        rest();
    }
}
