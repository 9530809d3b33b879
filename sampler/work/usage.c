#include "sampler/work/usage.h"

#include <calls.skel.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <sys/auxv.h>

#include "base/files.h"
#include "sampler/budget.h"
#include "sampler/work/probe_site.h"

enum { TRIAL_CALLS = 2000, ALL_PROCESSES = -1, THIS_PROCESS = 0 };

static const gint64 WATCH_EVERY = 200 * G_TIME_SPAN_MILLISECOND;
/* Bursts are paid for from what calmer times left over. */
static const double FIRST_CREDIT_NS = 10e6, MOST_CREDIT_NS = 200e6, NS_A_SECOND = 1e9;

struct UsageKeeper {
    struct calls *bpf;
    double call_costs_ns[2]; /* by ProbeSite.is_emulated; 0 until it is measured */
    GThread *watcher;        /* NULL until there is a uprobe */
    GMutex lock;             /* over the rest, and over the Usage values in probed */
    GCond stopped;
    bool is_stopping;
    GList *probed;
};

struct Usage {
    UsageKeeper *keeper;
    FileKey key;
    FileDescriptor fd;
    FileUsage taken, watched;
    struct bpf_link *uprobe;
    double call_cost_ns, max_cost, credit_ns;
    double excessive_cost; /* the share that ended the counting, or 0 */
};

/* Functions to try a uprobe on: the kernel emulates the first one's first instruction, and steps the other's. */
void usage_trial_emulated(void), usage_trial_stepped(void);
#ifdef __x86_64__
__asm__(".pushsection .text\n"
        "usage_trial_emulated:\n .cfi_startproc\n push %rbx\n pop %rbx\n ret\n"
        "usage_trial_stepped:\n mov %rdi, %rax\n ret\n .cfi_endproc\n"
        ".popsection");
#else
__asm__(".pushsection .text\nusage_trial_emulated:\nusage_trial_stepped:\n ret\n.popsection");
#endif

static bool fail_in_kernel(const char *what, GError **error)
{
    return error_fail(error, ANNEAL_ERROR_FAILED,
                      errno == EPERM || errno == EACCES ? "give anneal-sampler CAP_SYS_ADMIN" : NULL, "cannot %s: %s",
                      what, g_strerror(errno));
}

UsageKeeper *usage_keeper_new(GError **error)
{
    struct calls *bpf = calls__open_and_load();
    if (!bpf || calls__attach(bpf) != 0) {
        fail_in_kernel("follow programs' CPU time", error);
        calls__destroy(bpf);
        return NULL;
    }
    malloc_trim(0); /* libbpf has just freed the kernel's type information */
    return g_memdup2(&(UsageKeeper){.bpf = bpf}, sizeof(UsageKeeper));
}

void usage_keeper_free(UsageKeeper *keeper)
{
    if (!keeper)
        return;
    g_mutex_lock(&keeper->lock);
    keeper->is_stopping = true;
    g_cond_signal(&keeper->stopped);
    g_mutex_unlock(&keeper->lock);
    if (keeper->watcher)
        g_thread_join(keeper->watcher);
    calls__destroy(keeper->bpf);
    g_free(keeper);
}

/* Returns what came since *last, and moves that on. */
static FileUsage advance(const Usage *usage, FileUsage *last)
{
    FileUsage before = *last;
    bpf_map__lookup_elem(usage->keeper->bpf->maps.usages, &usage->key, sizeof usage->key, last, sizeof *last, 0);
    return (FileUsage){last->cpu_ns - before.cpu_ns, last->calls - before.calls};
}

static void hold_to_cost(gpointer item, G_GNUC_UNUSED gpointer data)
{
    Usage *usage = item;
    const FileUsage step = advance(usage, &usage->watched);
    double cost_ns = (double)step.calls * usage->call_cost_ns;
    usage->credit_ns = MIN(usage->credit_ns + usage->max_cost * (double)step.cpu_ns - cost_ns, MOST_CREDIT_NS);
    if (usage->credit_ns < 0 && usage->uprobe) {
        bpf_link__destroy(g_steal_pointer(&usage->uprobe));
        usage->excessive_cost = cost_ns / MAX((double)step.cpu_ns, cost_ns);
    }
}

static gpointer watch(gpointer data)
{
    UsageKeeper *keeper = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);
    while (!keeper->is_stopping) {
        g_list_foreach(keeper->probed, hold_to_cost, NULL);
        g_cond_wait_until(&keeper->stopped, &keeper->lock, g_get_monotonic_time() + WATCH_EVERY);
    }
    return NULL;
}

static struct bpf_link *attach(const UsageKeeper *keeper, pid_t pid, int fd, uint64_t offset, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct bpf_link *link = bpf_program__attach_uprobe(keeper->bpf->progs.add_call, false, pid, path, offset);
    if (!link)
        fail_in_kernel("attach a uprobe", error);
    return link;
}

static bool measure_call_cost(UsageKeeper *keeper, bool is_emulated, GError **error)
{
    void (*trial)(void) = is_emulated ? usage_trial_emulated : usage_trial_stepped;
    /* The tarball's sampler is an argument to its own loader, which the kernel then takes for the program. */
    const char *path = getauxval(AT_BASE) ? "/proc/self/exe" : program_invocation_name;
    g_auto(FileDescriptor) self = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(ElfImage) image = elf_image_from_fd(self, error);
    uint64_t offset;
    if (!image || !elf_image_offset_of(image, (uintptr_t)trial - _r_debug.r_map->l_addr, &offset))
        return image && error_fail(error, ANNEAL_ERROR_FAILED, NULL, "cannot find the sampler's own code");
    struct bpf_link *link = attach(keeper, THIS_PROCESS, self, offset, error);
    if (!link)
        return false;
    trial();
    uint64_t start = cpu_time_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < TRIAL_CALLS; i++)
        trial();
    keeper->call_costs_ns[is_emulated] = (double)(cpu_time_ns(CLOCK_THREAD_CPUTIME_ID) - start) / TRIAL_CALLS;
    bpf_link__destroy(link);
    return true;
}

static bool start_counting(Usage *usage, CallCounting counting, GError **error)
{
    UsageKeeper *keeper = usage->keeper;
    ProbeSite site;
    if (!probe_site_find(usage->fd, counting.address, &site, error) ||
        (keeper->call_costs_ns[site.is_emulated] == 0 && !measure_call_cost(keeper, site.is_emulated, error)))
        return false;
    usage->call_cost_ns = keeper->call_costs_ns[site.is_emulated];
    usage->max_cost = counting.max_cost;
    usage->credit_ns = FIRST_CREDIT_NS;
    usage->uprobe = attach(keeper, ALL_PROCESSES, usage->fd, site.offset, error);
    if (!usage->uprobe)
        return false;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);
    keeper->probed = g_list_prepend(keeper->probed, usage);
    if (!keeper->watcher)
        keeper->watcher = g_thread_new("call-costs", watch, keeper);
    return true;
}

Usage *usage_start(UsageKeeper *keeper, const FileKey *key, int fd, CallCounting counting, GError **error)
{
    Usage *usage = g_memdup2(&(Usage){.keeper = keeper, .key = *key, .fd = fd}, sizeof(Usage));
    /* Both sums begin with the map's entry, so they cover the same time. */
    if ((!counting.address || start_counting(usage, counting, error)) &&
        (bpf_map__update_elem(keeper->bpf->maps.usages, key, sizeof *key, &(FileUsage){0}, sizeof(FileUsage), 0) == 0 ||
         fail_in_kernel("follow one more program", error)))
        return usage;
    usage_free(usage);
    return NULL;
}

void usage_free(Usage *usage)
{
    UsageKeeper *keeper = usage->keeper;
    g_mutex_lock(&keeper->lock);
    keeper->probed = g_list_remove(keeper->probed, usage);
    g_mutex_unlock(&keeper->lock);
    bpf_link__destroy(usage->uprobe);
    bpf_map__delete_elem(keeper->bpf->maps.usages, &usage->key, sizeof usage->key, 0);
    files_close(&usage->fd);
    g_free(usage);
}

const FileKey *usage_key(const Usage *usage)
{
    return &usage->key;
}

bool usage_take(Usage *usage, UsageSum *sum, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&usage->keeper->lock);
    if (usage->excessive_cost > 0)
        return error_fail(error, ANNEAL_ERROR_TOO_LARGE, "choose a function that is called less often",
                          "counting calls took %.1f%% of the CPU time, at %.1f µs each, and may take %g%%",
                          100 * usage->excessive_cost, usage->call_cost_ns / 1000, 100 * usage->max_cost);
    const FileUsage step = advance(usage, &usage->taken);
    double cost_ns = (double)step.calls * usage->call_cost_ns;
    sum->cpu_seconds += MAX((double)step.cpu_ns - cost_ns, 0) / NS_A_SECOND;
    sum->probing_seconds += cost_ns / NS_A_SECOND;
    sum->calls += (double)step.calls;
    return true;
}
