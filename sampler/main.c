#include <locale.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/files.h"
#include "sampler/agent.h"
#include "sampler/architecture.h"
#include "sampler/check.h"
#include "sampler/recorder.h"
#include "sampler/target.h"
#include "sampler/work/meters.h"

/* A command decides for itself whether a signal ends it. Otherwise the signal ends the sampling. */
static bool signal_ends_sampling(int signals, const Target *target)
{
    struct signalfd_siginfo received;
    if (read(signals, &received, sizeof received) != sizeof received)
        return false;
    /* The terminal has signalled the command already. */
    if (target->is_child && received.ssi_code != SI_KERNEL)
        kill(target->pid, (int)received.ssi_signo);
    return !target->is_child;
}

static void record_until_done(Recorder *recorder, Sink *sink, const Target *target, int signals)
{
    enum { RECORDS, SIGNALS, TARGET, SOURCES };
    struct pollfd sources[SOURCES] = {
        [RECORDS] = {probe_fd(recorder_probe(recorder)), POLLIN, 0},
        [SIGNALS] = {signals, POLLIN, 0},
        [TARGET] = {target->pidfd, POLLIN, 0},
    };
    do {
        recorder_poll(recorder, sink);
        poll(sources, SOURCES, recorder_due_in_ms(recorder));
    } while (!sources[TARGET].revents &&
             !(sources[SIGNALS].revents && signal_ends_sampling(sources[SIGNALS].fd, target)));
    recorder_finish(recorder, sink);
}

/* We hold events for each CPU and a descriptor for each sampled file. Returns the limit as it was. */
static struct rlimit raise_file_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return limit;
}

/* Returns a descriptor to read them from. It must come before any thread starts, so that those inherit the mask. */
static int block_ending_signals(sigset_t *original_mask)
{
    sigset_t ending_signals;
    sigemptyset(&ending_signals);
    sigaddset(&ending_signals, SIGINT);
    sigaddset(&ending_signals, SIGTERM);
    sigaddset(&ending_signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &ending_signals, original_mask);
    return signalfd(-1, &ending_signals, SFD_CLOEXEC);
}

static bool sample_target(Settings *settings, int *status, GError **error)
{
    if (!settings->service)
        settings->service = settings->command ? g_path_get_basename(settings->command[0]) : target_name(settings->pid);
    struct rlimit original_limit = raise_file_limit();
    g_autoptr(Order) order = order_from_settings(settings);
    g_autoptr(Recorder) recorder = recorder_new(settings, order->stacks || order->counters->len, error);
    if (!recorder)
        return false;
    sigset_t original_mask;
    g_auto(FileDescriptor) signals = block_ending_signals(&original_mask);
    g_autoptr(Sink) sink = sink_open(settings, error);
    if (!sink)
        return false;
    g_autoptr(GPtrArray) orders = g_ptr_array_new();
    g_ptr_array_add(orders, order);
    recorder_obey(recorder, sink, orders, 1);
    if (order->problems->len)
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, "`anneal-sampler check` says what this host supports", "%s",
                          (const char *)order->problems->pdata[0]);

    Target target;
    Probe *probe = recorder_probe(recorder);
    if (!(settings->command ? target_start(&target, probe, settings->command, &original_mask, &original_limit, error)
                            : target_attach(&target, probe, settings->pid, error)))
        return false;
    if (!settings->command)
        recorder_find_sleepers(recorder);
    g_autoptr(Meters) meters = meters_start(settings);
    record_until_done(recorder, sink, &target, signals);
    *status = target_finish(&target);
    return sink_finish(sink, error);
}

static bool sample_host(const Settings *settings, GError **error)
{
    if (!architecture_require_x86("whole hosts", error))
        return false;
    raise_file_limit();
    g_auto(FileDescriptor) signals = block_ending_signals(NULL);
    g_autoptr(Meters) meters = meters_start(settings);
    return agent_run(settings, signals, error);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    g_set_prgname("anneal-sampler");
    g_auto(Settings) settings = {0};
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (!settings_parse(&settings, argv, &error))
        return error_report(error);
    if (settings.version)
        return puts("anneal-sampler " ANNEAL_VERSION) < 0;
    if (settings.check)
        return check_host(&settings);
    bool ok =
        settings_whole_host(&settings) ? sample_host(&settings, &error) : sample_target(&settings, &status, &error);
    return ok ? status : error_report(error);
}
