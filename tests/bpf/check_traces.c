/* usage: check-traces STEPS PROGRAM [ARGUMENT...]
 *
 * Stops the program again and again, and single-steps it for a while. From many of those steps it runs the emulator,
 * and holds each trace against what the real CPU went on to do. The traces of one burst end alike, so how many are
 * complete is told from the many stops in between. Prints the totals as JSON. */
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

enum { BURST_STEPS = 4000, STEPS_BETWEEN_TRACES = 37, BUDGET = 4000, FIRST_PAUSE_US = 1500, SYSCALL_BYTES = 0x050f };
enum { STOPS_A_BURST = 30, PAUSE_BETWEEN_STOPS_US = 300 };

typedef struct {
    unsigned first_step, count;
    u64 addresses[TRACE_MAX_RANGES][2];
} Trace;

static Machine machine;
static struct {
    unsigned long steps, traces, branches, wrong, stops, ends[END_KINDS];
} totals;

static pid_t launch(char **command)
{
    pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        dup2(STDERR_FILENO, STDOUT_FILENO);
        execvp(command[0], command);
        _exit(127);
    }
    waitpid(child, NULL, WUNTRACED);
    if (ptrace(PTRACE_SEIZE, child, NULL, PTRACE_O_EXITKILL) != 0)
        g_error("cannot trace %s: %m", command[0]);
    waitpid(child, NULL, 0);
    return child;
}

/* Lets it run, then stops all its threads, so that only the one we step changes memory. False once it has ended. */
static bool run_a_while(pid_t child, int pending_signal, unsigned microseconds)
{
    kill(child, SIGCONT);
    ptrace(PTRACE_CONT, child, NULL, pending_signal);
    gint64 deadline = g_get_monotonic_time() + microseconds;
    for (bool asked = false, stopping = false;;) {
        int status = 0;
        if (!asked && g_get_monotonic_time() >= deadline)
            asked = tgkill(child, child, SIGSTOP) == 0; /* to this thread, so that we see it arrive */
        if (waitpid(child, &status, asked ? 0 : WNOHANG) == 0) {
            g_usleep(50);
            continue;
        }
        if (!WIFSTOPPED(status)) {
            if (status != 0)
                g_error("the program ended with wait status %d", status);
            return false;
        }
        bool is_event = status >> 16 != 0;
        if (is_event && stopping)
            return true;
        stopping |= !is_event && WSTOPSIG(status) == SIGSTOP;
        ptrace(PTRACE_CONT, child, NULL, is_event ? 0 : WSTOPSIG(status));
    }
}

static void predict(GArray *traces, const struct user_regs_struct *regs, unsigned step)
{
    host_reset(&machine, regs);
    lookahead_run(&machine, BUDGET, 0);
    totals.traces++;
    Trace *trace = &g_array_index(g_array_set_size(traces, traces->len + 1), Trace, traces->len - 1);
    trace->first_step = step;
    trace->count = machine.record.count;
    for (unsigned i = 0; i < trace->count; i++) {
        trace->addresses[i][0] = host_address(machine.record.ranges[i].first);
        trace->addresses[i][1] = host_address(machine.record.ranges[i].last);
    }
}

/* path holds the address of each instruction that really ran, a repeated string instruction once. */
static void check(const Trace *trace, const u64 *path, unsigned length)
{
    unsigned at = trace->first_step;
    for (unsigned i = 0; i < trace->count && at < length; i++, at++) {
        u64 first = trace->addresses[i][0], last = trace->addresses[i][1];
        bool right = path[at] == first;
        for (; right && last && path[at] != last && at + 1 < length; at++)
            right = path[at + 1] > path[at] && path[at + 1] <= MIN(last, path[at] + 15);
        totals.branches += i > 0;
        if (!right) {
            fprintf(stderr, "wrong at range %u: %llx to %llx, but the CPU ran %llx\n", i, first, last, path[at]);
            totals.wrong++;
            return;
        }
    }
}

/* Returns a signal that cut it short, or 0. */
static int step_and_check(pid_t child)
{
    static u64 path[BURST_STEPS];
    g_autoptr(GArray) traces = g_array_new(FALSE, FALSE, sizeof(Trace));
    unsigned length = 0;
    int status = 0;
    host_use_process(child);
    for (unsigned step = 0; step < BURST_STEPS; step++, totals.steps++) {
        struct user_regs_struct regs;
        ptrace(PTRACE_GETREGS, child, NULL, &regs);
        /* A system call might wait for a thread that is stopped. */
        if ((long)regs.orig_rax >= 0 || (u16)ptrace(PTRACE_PEEKTEXT, child, regs.rip, NULL) == SYSCALL_BYTES)
            break;
        if (length == 0 || path[length - 1] != regs.rip) {
            if (length % STEPS_BETWEEN_TRACES == 0)
                predict(traces, &regs, length);
            path[length++] = regs.rip;
        }
        ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
        waitpid(child, &status, 0);
        if (status >> 8 != SIGTRAP)
            break;
    }
    for (guint i = 0; i < traces->len; i++)
        check(&g_array_index(traces, Trace, i), path, length);
    return status >> 8 == SIGTRAP || status >> 16 ? 0 : status >> 8;
}

/* Counts how a trace ends from each of some stops in the program's own code. False once the program has ended. */
static bool count_ends(pid_t child, int pending_signal)
{
    struct user_regs_struct last = {0}, regs;
    for (int stops = 0; stops < STOPS_A_BURST; pending_signal = 0, last = regs) {
        if (!run_a_while(child, pending_signal, PAUSE_BETWEEN_STOPS_US))
            return false;
        ptrace(PTRACE_GETREGS, child, NULL, &regs);
        if ((long)regs.orig_rax >= 0 || regs.rip == last.rip) /* on a busy machine, it may not have run at all */
            continue;
        host_use_process(child);
        host_reset(&machine, &regs);
        lookahead_run(&machine, BUDGET, 0);
        totals.ends[machine.record.end]++;
        totals.stops++;
        stops++;
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    unsigned long steps = strtoul(argv[1], NULL, 10);
    while (totals.steps < steps) {
        pid_t child = launch(argv + 2);
        bool alive = run_a_while(child, 0, FIRST_PAUSE_US);
        while (alive && totals.steps < steps) {
            alive = count_ends(child, step_and_check(child));
        }
        if (alive && kill(child, SIGKILL) == 0)
            waitpid(child, NULL, 0);
    }
    printf("{\"steps\": %lu, \"traces\": %lu, \"branches\": %lu, \"wrong\": %lu, \"stops\": %lu, \"complete\": %lu, "
           "\"ends\": [",
           totals.steps, totals.traces, totals.branches, totals.wrong, totals.stops, totals.ends[END_COMPLETE]);
    for (int end = 0; end < END_KINDS; end++)
        printf("%lu%s", totals.ends[end], end + 1 < END_KINDS ? ", " : "]}\n");
    return 0;
}
