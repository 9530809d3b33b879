/* stacks MODE MILLISECONDS [LIBRARY...]: spends that much CPU time below main() and outer(), in one unusual way. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum { PAGE = 4096, FAULTS = 50000, MAPPINGS = 60000 };

extern char __executable_start[], etext[];
static volatile long sink;
static double seconds;
static char **libraries;

static double read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

KEPT void burn(void)
{
    for (int i = 0; i < 100000; i++)
        sink++;
}

KEPT void handler(int signal)
{
    burn();
    sink += signal;
}

KEPT void in_signal(void)
{
    raise(SIGUSR1);
    sink++;
}

KEPT void in_vdso(void)
{
    for (int i = 0; i < 5000; i++)
        sink += (long)read_clock(CLOCK_MONOTONIC);
}

static void leave(int signal)
{
    _exit(signal != SIGVTALRM);
}

/* A stub is too quick to be sampled often, so this one is made to jump to itself until the time is up. */
KEPT void in_plt(void)
{
    char *stub;
    __asm__("lea getppid@PLT(%%rip), %0" : "=r"(stub));
    char *jump = memmem(stub, 16, "\xff\x25", 2);
    int distance;
    memcpy(&distance, jump + 2, sizeof distance);
    *(char *volatile *)(jump + 6 + distance) = stub;
    signal(SIGVTALRM, leave);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = (long)(seconds * 1e6)}, NULL);
    sink += getppid();
}

/* An aligned array beside one of variable size makes GCC describe the frame with expressions. */
KEPT void realigned(void)
{
    _Alignas(64) volatile char aligned[64];
    volatile char variable[sink % 7 + 1];
    aligned[0] = variable[0] = 1;
    burn();
    sink += aligned[0] + variable[0];
}

KEPT void recurse(int depth)
{
    depth ? recurse(depth - 1) : burn();
    sink++;
}

KEPT void deep(void)
{
    recurse(300);
    sink++;
}

KEPT void too_deep(void)
{
    recurse(1000);
    sink++;
}

/* Each library takes the last one's place in memory. */
KEPT void plugins(void)
{
    for (char **path = libraries; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        void (*run)(void) = (void (*)(void))dlsym(library, "plugin_run");
        path == libraries ? (run(), sink++) : (recurse(0), run(), sink--);
        dlclose(library);
    }
}

KEPT void waits(void)
{
    for (int i = 0; i < 10; i++)
        burn();
    usleep(3000);
    sink++;
}

KEPT void faults(void)
{
    static int done;
    char *memory = mmap(NULL, (size_t)FAULTS * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, (size_t)FAULTS * PAGE, MADV_NOHUGEPAGE);
    for (; done < FAULTS; done++)
        sink += ((volatile char *)memory)[(size_t)done * PAGE];
}

KEPT void outer(void (*mode)(void))
{
    for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds; read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        mode();
}

KEPT void *in_thread(void *unused)
{
    outer(burn);
    sink++;
    return unused;
}

/* As programs do to put code on huge pages. */
static void move_pages(char *start, size_t size)
{
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, start, size);
    if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
        mremap(copy, size, size, MREMAP_FIXED | MREMAP_MAYMOVE, start) == MAP_FAILED)
        abort();
}

/* Moves the library's code, but for as many pages at its start and at its end as the two digits of its argument say. */
static int move_library(struct dl_phdr_info *library, size_t size, void *spared)
{
    for (int i = 0; size && strcmp(library->dlpi_name, libraries[0]) == 0 && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &library->dlpi_phdr[i];
        size_t first = part->p_vaddr / PAGE + (((char *)spared)[0] - '0');
        size_t end = (part->p_vaddr + part->p_memsz + PAGE - 1) / PAGE - (((char *)spared)[1] - '0');
        if (part->p_type == PT_LOAD && part->p_flags & PF_X)
            move_pages((char *)library->dlpi_addr + first * PAGE, (end - first) * PAGE);
    }
    return 0;
}

KEPT void moved_library(void)
{
    static void (*run)(void);
    if (!run) {
        run = (void (*)(void))dlsym(dlopen(libraries[0], RTLD_NOW), "plugin_run");
        dl_iterate_phdr(move_library, libraries[1]);
    }
    run();
    sink++;
}

KEPT void asleep(void)
{
    puts("asleep");
    fflush(stdout);
    pause();
    sink++;
}

KEPT void *deep_asleep(void *depth)
{
    volatile char large[3000] = {0};
    depth ? (void)deep_asleep((char *)depth - 1) : asleep();
    sink += large[0];
    return NULL;
}

/* As many as the kernel allows, up to 100,000. */
static void map_many(void)
{
    int made = 0;
    while (made < 100000 && mmap(NULL, PAGE, made % 2, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
        made++;
    if (made < MAPPINGS)
        abort();
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"in_signal", in_signal},
                 {"in_vdso", in_vdso},
                 {"in_plt", in_plt},
                 {"realigned", realigned},
                 {"deep", deep},
                 {"too_deep", too_deep},
                 {"plugins", plugins},
                 {"waits", waits},
                 {"faults", faults},
                 {"asleep", asleep},
                 {"moved_library", moved_library}};
    if (count < 3)
        return 2;
    double start = read_clock(CLOCK_MONOTONIC);
    seconds = strtod(words[2], NULL) / 1000;
    libraries = words + 3;
    signal(SIGUSR1, handler);
    void (*mode)(void) = burn;
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        mode = strcmp(words[1], modes[i].name) == 0 ? modes[i].run : mode;
    if (strcmp(words[1], "moved") == 0)
        move_pages(__executable_start, (etext - __executable_start + PAGE - 1) / PAGE * PAGE);
    if (strcmp(words[1], "mappings") == 0)
        map_many();
    pthread_t thread;
    if (mode == asleep)
        pthread_create(&thread, NULL, deep_asleep, (void *)20);
    if (strcmp(words[1], "in_thread") == 0 && pthread_create(&thread, NULL, in_thread, NULL) == 0)
        pthread_join(thread, NULL);
    else
        outer(mode);
    if (mode == waits)
        printf("%f\n", read_clock(CLOCK_MONOTONIC) - start);
    return 0;
}
