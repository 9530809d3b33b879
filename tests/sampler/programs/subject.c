/* usage: subject MODE [MILLISECONDS [PATH]]
 * Uses that much CPU time in one of several ways, and exits with 0 only if it was unharmed. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))
enum { PAGE = 4096, RWX = PROT_READ | PROT_WRITE | PROT_EXEC, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

long library_step(long value);

static long milliseconds = 200;
static const char *path;
static _Thread_local volatile long often_calls, seldom_calls;

/* A thread's time counts from its first call, so that a slow start takes none of it. */
static bool has_time_left(void)
{
    static _Thread_local long end_us;
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    long now_us = used.tv_sec * 1000000 + used.tv_nsec / 1000;
    end_us = end_us ? end_us : now_us + milliseconds * 1000;
    return now_us < end_us;
}

SEPARATE static void often(void)
{
    often_calls++;
}

SEPARATE static void seldom(void)
{
    seldom_calls++;
}

/* Which of the two is called hangs on a shared library, the C library and thread-local storage. */
SEPARATE static void work(long rounds)
{
    static const char *volatile text = "abc";
    for (long i = 0; i < rounds; i++) {
        if ((library_step(often_calls + seldom_calls) + strlen(text)) % 4)
            often();
        else
            seldom();
    }
}

static bool plain(void)
{
    while (has_time_left()) {
        /* Through the vdso, often enough for some trace to meet it. */
        for (int i = 0; i < 10; i++, time(NULL))
            work(400);
    }
    return often_calls == 3 * seldom_calls;
}

static void *plain_thread(void *result)
{
    *(bool *)result = plain();
    return NULL;
}

static bool threads(void)
{
    pthread_t started[3];
    bool results[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&started[i], NULL, plain_thread, &results[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(started[i], NULL);
    return results[0] && results[1] && results[2];
}

/* It has a child already when it is attached to, and starts threads afterwards. */
static bool family(void)
{
    bool is_child = fork() == 0;
    if (is_child)
        puts("ready"), fflush(stdout);
    getchar();
    int status = 0;
    return is_child ? plain() : threads() && wait(&status) && status == 0;
}

static void on_alarm(int number)
{
    static volatile long sum;
    for (int i = 0; i < 2000; i++)
        sum += number;
}

static bool signals(void)
{
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    return plain();
}

/* Rewrites a small function before each call: mov eax, N; mov ecx, 60; dec ecx; jnz back; ret */
static bool jit(void)
{
    unsigned char *code = mmap(NULL, PAGE, RWX, PRIVATE, -1, 0);
    memcpy(code, (unsigned char[]){0xb8, 0, 0, 0, 0, 0xb9, 60, 0, 0, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3}, 15);
    for (int value = 0; value % 256 || has_time_left(); value++) {
        memcpy(code + 1, &value, sizeof value);
        if (((int (*)(void))code)() != value)
            return false;
        work(40);
    }
    return true;
}

/* Turns a jump in its own text into no-ops, so that what runs is not straight-line code in the file. */
__asm__(".text\n.globl patched_jump\npatched: nop\npatched_jump: .byte 0xeb, 0x00\nnop\nret\n");
extern unsigned char patched_jump[];
void patched(void);

static bool patching(void)
{
    mprotect(patched_jump - (long)patched_jump % PAGE, 2 * PAGE, RWX);
    memset(patched_jump, 0x90, 2);
    while (has_time_left()) {
        for (int i = 0; i < 1000; i++)
            patched(), work(4);
    }
    return true;
}

static long minor_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

/* It is always about to read a page that is not resident. Had look-ahead brought it in, the read would not fault. */
static bool absent(void)
{
    volatile char *page = mmap(NULL, PAGE, PROT_READ, PRIVATE, -1, 0);
    while (has_time_left()) {
        madvise((void *)page, PAGE, MADV_DONTNEED);
        long faults = minor_faults();
        work(40);
        often_calls += *page;
        if (minor_faults() == faults)
            return false;
    }
    return true;
}

static volatile int *map_device(void)
{
    void *registers =
        mmap(NULL, PAGE, PROT_READ, strstr(path, "resource") ? MAP_SHARED : MAP_PRIVATE, open(path, O_RDONLY), 0);
    if (registers == MAP_FAILED)
        exit(3);
    return registers;
}

static bool idle_device(void)
{
    map_device();
    return plain();
}

/* Prints how many times it read the device. Mappings below it delay the search that would withdraw look-ahead. */
static bool device(void)
{
    volatile int *registers = map_device();
    for (int i = 0; i < 40000; i++) {
        if (mmap(NULL, PAGE, i % 2 ? PROT_READ : PROT_NONE, PRIVATE, -1, 0) == MAP_FAILED)
            return false;
    }
    long reads = 0;
    for (; reads % 256 || has_time_left(); reads++) {
        for (volatile int spin = 0; spin < 8; spin++) {
        }
        (void)*registers;
    }
    printf("reads %ld\n", reads);
    return true;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*run)(void);
    } modes[] = {{"plain", plain},     {"threads", threads}, {"family", family},
                 {"signals", signals}, {"jit", jit},         {"patching", patching},
                 {"absent", absent},   {"device", device},   {"idle-device", idle_device}};
    milliseconds = argc > 2 ? strtol(argv[2], NULL, 10) : milliseconds;
    path = argv[argc - 1];
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0)
            return !modes[i].run();
    }
    return 2;
}
