#include "sampler/check.h"

#include <linux/capability.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "sampler/architecture.h"
#include "sampler/cgroup.h"
#include "sampler/kernel_symbols.h"
#include "sampler/probe.h"

#define KERNEL_REMEDY "use Linux 6.1 or later, with BTF"
#define PMU_REMEDY "use bare metal, or a virtual machine that passes the PMU through"

/* The error's own remedy comes before the usual one. Clears the error. */
static bool report(const char *what, GError **error, const char *usual_remedy)
{
    g_autoptr(GError) cause = g_steal_pointer(error);
    printf("%-4s %s\n", cause ? "no" : "yes", what);
    if (cause) {
        g_autofree char *message = log_printable(cause->message);
        printf("       %s\n       to get it: %s\n", message, error_remedy(cause) ? error_remedy(cause) : usual_remedy);
    }
    return !cause;
}

static void report_fact(const char *what, bool holds, const char *otherwise, const char *remedy)
{
    GError *error = NULL;
    if (!holds)
        error_set(&error, ANNEAL_ERROR_NOT_FOUND, NULL, "%s", otherwise);
    report(what, &error, remedy);
}

static bool check_stacks(void)
{
    GError *error = NULL;
    g_autoptr(Probe) probe =
        probe_new(&(ProbeOptions){.source = SOURCE_TIMER, .stacks = true, .waits = true, .counters = true}, &error);
    if (!report("sampling, with user and kernel stacks", &error, KERNEL_REMEDY))
        return false;
    probe_time_waits(probe, 1, &error);
    report("off-CPU stacks", &error, "use a kernel with CONFIG_BPF_EVENTS");
    probe_start_counter(probe, "page-faults", SLOT_FIRST_COUNTER, 1, &error);
    report("software counters, such as page-faults", &error, "use a kernel with CONFIG_PERF_EVENTS");
    probe_start_counter(probe, "cycles", SLOT_FIRST_COUNTER, 1, &error);
    report("hardware counters, such as cache-misses, and IPC in telemetry", &error, PMU_REMEDY);
    return true;
}

static bool check_source(SampleSource source, const char *what, const char *remedy)
{
    GError *error = NULL;
    probe_free(probe_new(&(ProbeOptions){.source = source}, &error));
    return report(what, &error, remedy);
}

static bool has_capability(int capability)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static void check_surroundings(void)
{
    g_autoptr(KernelSymbols) symbols = kernel_symbols_new();
    report_fact("names of kernel functions", kernel_symbols_name(symbols, UINT64_MAX),
                "/proc/kallsyms hides its addresses", "add CAP_SYSLOG, and keep kernel.kptr_restrict below 2");
    report_fact("binaries of other users and of containers",
                has_capability(CAP_SYS_PTRACE) && has_capability(CAP_DAC_READ_SEARCH),
                "only files that this user can read by their paths are opened",
                "add CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
    report_fact("libraries that were deleted or replaced",
                has_capability(CAP_CHECKPOINT_RESTORE) || has_capability(CAP_SYS_ADMIN),
                "/proc/PID/map_files cannot be opened", "add CAP_CHECKPOINT_RESTORE");
    g_autofree char *mount = cgroup_mount();
    report_fact("--cgroup", mount, "no cgroup2 file system is mounted", "mount one, as systemd does");
    g_autofree char *pressure = NULL;
    report_fact("pressure in telemetry", g_file_get_contents("/proc/pressure/cpu", &pressure, NULL, NULL),
                "/proc/pressure cannot be read", "boot a kernel that has CONFIG_PSI with psi=1");
}

static void check_server(const Settings *settings)
{
    GError *error = NULL;
    g_autoptr(HttpClient) client = http_client_new(&settings->server, &error);
    if (client)
        http_client_check(client, &error);
    report("the server", &error, "check ANNEAL_SERVER and ANNEAL_TOKEN");
}

int check_host(const Settings *settings)
{
    bool can_sample = check_stacks();
    if (!ARCHITECTURE_IS_X86)
        can_sample = check_source(SOURCE_TIMER, "plain timer samples of a command or a process", KERNEL_REMEDY);
    if (can_sample) {
        check_source(SOURCE_HARDWARE, "hardware branch records", PMU_REMEDY "; look-ahead stands in for them");
        check_source(SOURCE_LOOKAHEAD, "look-ahead traces", "set G_MESSAGES_DEBUG=libbpf to see why they were refused");
    }
    check_surroundings();
    check_server(settings);
    return !can_sample;
}
