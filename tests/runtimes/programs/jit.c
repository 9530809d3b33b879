/* jit map|dump|silent|late: generates functions that each call the native function of the same name, and lists them as
 * asked. "second" takes the place of "first" and then moves, and "third" takes its old place. "late" makes
 * its map only once generated code has run. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, LOAD = 0, MOVE = 1 };

/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
static FILE *map, *dump;
static volatile long sink;

#define SPINNER(name)                                                                                                  \
    __attribute__((noinline)) void name(void)                                                                          \
    {                                                                                                                  \
        for (int i = 0; i < 100000; i++)                                                                               \
            sink += __LINE__;                                                                                          \
    }

SPINNER(warm_up)
SPINNER(first)
SPINNER(second)
SPINNER(second_moved)
SPINNER(third)

static void write_record(uint32_t kind, const uint64_t *fields, size_t count, const char *name)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    size_t tail = name ? strlen(name) + 1 + sizeof code : 0;
    uint64_t head[] = {kind | (24 + 8 * count + tail) << 32, now.tv_sec * 1000000000ULL + now.tv_nsec, 0};
    fwrite(head, sizeof head, 1, dump);
    fwrite(fields, 8, count, dump);
    if (name) {
        fwrite(name, strlen(name) + 1, 1, dump);
        fwrite(code, sizeof code, 1, dump);
    }
}

__attribute__((noinline)) void run(char *place, const char *moved_from, const char *name, void (*callee)(void))
{
    uint64_t address = (uint64_t)memcpy(place, code, sizeof code);
    if (map)
        fprintf(map, "%lx %zx %s\n", address, sizeof code, name);
    if (dump && moved_from)
        write_record(MOVE, (uint64_t[]){address, (uint64_t)moved_from, address, sizeof code, 0}, 5, NULL);
    else if (dump)
        write_record(LOAD, (uint64_t[]){address, address, sizeof code, 0}, 4, name);
    fflush(NULL);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;)
        ((void (*)(void (*)(void)))place)(callee);
}

int main(int count, char **words)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    if (count > 1 && strcmp(words[1], "map") == 0) {
        map = fopen(path, "w");
    } else if (count > 1 && strcmp(words[1], "dump") == 0) {
        snprintf(path, sizeof path, "/tmp/jit-%d.dump", getpid());
        dump = fopen(path, "w+");
        fwrite((uint32_t[10]){0x4a695444, 1, 40, 62}, 40, 1, dump);
        if (mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
            return 1;
    }
    char *memory =
        mmap((void *)0x70000000, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run(memory + 128, NULL, "warm_up", warm_up);
    if (count > 1 && strcmp(words[1], "late") == 0) {
        map = fopen(path, "w");
        for (int i = 0; i < 5; i++)
            run(memory, NULL, "first", first);
        return 0;
    }
    run(memory, NULL, "first", first);
    if (!map && !dump)
        return 0;
    /* A perf map has no times, so the sampler must get to read it between two changes to one place. */
    if (map)
        usleep(1300000);
    run(memory, NULL, "second", second);
    if (dump) {
        run(memory + 64, memory, "second", second_moved);
        run(memory, NULL, "third", third);
    }
    return 0;
}
