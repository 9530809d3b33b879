/* Preloaded into the sampler, it makes this machine look like another, as OTHER_MACHINE says:
 * "branches" has branch-record hardware that records nothing, and "plain" has none and refuses look-ahead. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

long syscall(long number, ...);

long syscall(long number, ...)
{
    long words[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);

    const char *machine = getenv("OTHER_MACHINE");
    int plain = machine && strcmp(machine, "plain") == 0;
    struct perf_event_attr *event = (void *)words[0];
    if (number == SYS_perf_event_open && event->sample_type & PERF_SAMPLE_BRANCH_STACK) {
        if (plain)
            return errno = EOPNOTSUPP, -1;
        /* A taken branch every 2.5 ns. */
        *event = (struct perf_event_attr){PERF_TYPE_SOFTWARE, sizeof *event,
                                          .sample_period = event->sample_period * 5 / 2, .exclude_kernel = 1};
    }
    if (number == SYS_bpf && words[0] == BPF_PROG_LOAD && plain &&
        strstr(((union bpf_attr *)words[1])->prog_name, "look"))
        return errno = E2BIG, -1;
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
