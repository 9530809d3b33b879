#include <locale.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "sampler/recorder.h"
#include "sampler/target.h"

enum { READ_INTERVAL_MS = 250 };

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

static void record_until_done(Recorder *recorder, Sink *sink, const Target *target, const sigset_t *ending_signals)
{
    enum { RECORDS, SIGNALS, TARGET, SOURCES };
    struct pollfd sources[SOURCES] = {
        [RECORDS] = {probe_fd(recorder_probe(recorder)), POLLIN, 0},
        [SIGNALS] = {signalfd(-1, ending_signals, SFD_CLOEXEC), POLLIN, 0},
        [TARGET] = {target->pidfd, POLLIN, 0},
    };
    do {
        recorder_poll(recorder, sink);
        poll(sources, SOURCES, READ_INTERVAL_MS);
    } while (!sources[TARGET].revents &&
             !(sources[SIGNALS].revents && signal_ends_sampling(sources[SIGNALS].fd, target)));
    close(sources[SIGNALS].fd);
    recorder_finish(recorder, sink);
}

/* We hold an event for each CPU and a descriptor for each sampled file. */
static void raise_file_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static bool sample(Settings *settings, int *status, GError **error)
{
    g_autoptr(Recorder) recorder = recorder_new(settings, error);
    if (!recorder)
        return false;

    /* Blocked before the sink starts its thread, which inherits that. */
    sigset_t ending_signals, original_mask;
    sigemptyset(&ending_signals);
    sigaddset(&ending_signals, SIGINT);
    sigaddset(&ending_signals, SIGTERM);
    sigaddset(&ending_signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &ending_signals, &original_mask);
    g_autoptr(Sink) sink =
        settings->output ? sink_open_file(settings->output, error) : sink_open_server(&settings->server, error);

    Target target;
    Probe *probe = recorder_probe(recorder);
    if (!sink || !(settings->command ? target_start(&target, probe, settings->command, &original_mask, error)
                                     : target_attach(&target, probe, settings->pid, error)))
        return false;
    raise_file_limit();
    if (!settings->service)
        settings->service = settings->command ? g_path_get_basename(settings->command[0]) : target_name(&target);
    record_until_done(recorder, sink, &target, &ending_signals);
    *status = target_finish(&target);
    return sink_finish(sink, error);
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
    return sample(&settings, &status, &error) ? status : error_report(error);
}
