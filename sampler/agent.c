#include "sampler/agent.h"

#include <malloc.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "sampler/budget.h"
#include "sampler/cgroup.h"
#include "sampler/heartbeat.h"
#include "sampler/jobs.h"
#include "sampler/recorder.h"
#include "sampler/uploader.h"

enum { JOB_POLL_MS = 250 };

typedef struct {
    const Settings *settings;
    Sink *sink;
    Order *baseline;    /* NULL if dormant */
    Recorder *recorder; /* NULL while there are no orders, so that nothing is in the kernel */
    Budget budget;
    /* These are NULL with no server. */
    Heartbeat *heartbeat;
    Jobs *jobs;
    Uploader *uploader; /* and unless it was asked for */
} Agent;

static void agent_clear(Agent *agent)
{
    recorder_free(agent->recorder);
    order_free(agent->baseline);
    jobs_free(agent->jobs);
    heartbeat_free(agent->heartbeat);
    uploader_free(agent->uploader);
    sink_free(agent->sink);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Agent, agent_clear)

static uint64_t cost_ns(const Agent *agent)
{
    uint64_t own = cpu_time_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (!agent->recorder)
        return own;
    return own + recorder_kernel_ns(agent->recorder) - file_keeper_cost_ns(recorder_files(agent->recorder));
}

static void fall_dormant(Agent *agent)
{
    recorder_finish(agent->recorder, agent->sink);
    g_clear_pointer(&agent->recorder, recorder_free);
    agent->budget.throttle = 1;
    malloc_trim(0);
}

static void give_orders(Agent *agent)
{
    g_autoptr(GPtrArray) orders = g_ptr_array_new();
    if (agent->baseline)
        g_ptr_array_add(orders, agent->baseline);
    if (agent->jobs)
        jobs_add_orders(agent->jobs, orders);
    g_autoptr(GError) error = NULL;
    if (orders->len && !agent->recorder)
        agent->recorder = recorder_new(agent->settings, true, &error);
    for (guint i = 0; error && i < orders->len; i++)
        order_give_up(orders->pdata[i], error->message);
    if (agent->recorder && orders->len)
        recorder_obey(agent->recorder, agent->sink, orders, agent->budget.throttle);
    else if (agent->recorder)
        fall_dormant(agent);
}

static void change_orders(Agent *agent)
{
    do {
        give_orders(agent);
    } while (agent->jobs && jobs_settle(agent->jobs, sink_state(agent->sink)));
    budget_restart(&agent->budget, g_get_monotonic_time(), cost_ns(agent));
}

static json_int_t resident_bytes(void)
{
    g_autofree char *pages = NULL;
    g_file_get_contents("/proc/self/statm", &pages, NULL, NULL);
    const char *second = pages ? strchr(pages, ' ') : NULL;
    return second ? strtoll(second, NULL, 10) * getpagesize() : 0;
}

static void send_heartbeat(Agent *agent)
{
    Recorder *recorder = agent->recorder;
    if (recorder && jobs_are_active(agent->jobs))
        recorder_count_progress(recorder);
    SpoolState spool = sink_state(agent->sink);
    json_t *request =
        json_pack("{si si ss so}", "cpus", (int)sysconf(_SC_NPROCESSORS_ONLN), "throttle", (int)agent->budget.throttle,
                  "branches", recorder ? sample_source_name(probe_source(recorder_probe(recorder))) : "off", "jobs",
                  jobs_report(agent->jobs));
    json_object_set_new(request, "spool",
                        json_pack("{sI sI sI}", "batches", (json_int_t)spool.batches, "bytes", (json_int_t)spool.bytes,
                                  "dropped", (json_int_t)spool.dropped));
    json_object_set_new(request, "overhead",
                        json_pack("{sf sI}", "cpu_percent", agent->budget.used, "memory_bytes", resident_bytes()));
    if (agent->baseline)
        json_object_set_new(request, "errors", order_problems(agent->baseline));
    if (recorder)
        json_object_set_new(request, "services", recorder_services(recorder));
    if (recorder && agent->uploader)
        json_object_set_new(request, "binaries",
                            uploader_offer(agent->uploader, file_keeper_files(recorder_files(recorder))));
    heartbeat_send(agent->heartbeat, request);
}

static void receive_heartbeat(Agent *agent)
{
    bool is_back;
    g_autoptr(json_t) reply = heartbeat_receive(agent->heartbeat, &is_back);
    if (!reply)
        return;
    if (is_back)
        sink_hurry(agent->sink);
    if (jobs_hear(agent->jobs, json_object_get(reply, "jobs")))
        change_orders(agent);
    if (!agent->recorder)
        return;
    FileKeeper *keeper = recorder_files(agent->recorder);
    file_keeper_set_appetites(keeper, json_object_get(reply, "branches"));
    if (agent->uploader)
        uploader_send(agent->uploader, file_keeper_files(keeper), json_object_get(reply, "upload"));
    if (recorder_needs_orders(agent->recorder))
        change_orders(agent);
}

static void keep_to_budget(Agent *agent)
{
    Budget *budget = &agent->budget;
    long cpus = agent->recorder ? probe_cpus(recorder_probe(agent->recorder)) : sysconf(_SC_NPROCESSORS_ONLN);
    if (!budget_update(budget, g_get_monotonic_time(), cost_ns(agent), cpus))
        return;
    if (!agent->recorder) {
        budget->throttle = 1;
        return;
    }
    log_message("used %.2f%% of the CPUs, with a budget of %g%%; every rate is now divided by %u", budget->used,
                budget->allowed, budget->throttle);
    change_orders(agent);
}

/* The shorter of two sleeps, where -1 is for ever. */
static int sooner(int a_ms, int b_ms)
{
    return a_ms < 0 || b_ms < 0 ? MAX(a_ms, b_ms) : MIN(a_ms, b_ms);
}

/* Does what is due, and returns how long to sleep, in milliseconds or -1. */
static int attend(Agent *agent)
{
    if (agent->recorder)
        recorder_poll(agent->recorder, agent->sink);
    keep_to_budget(agent);
    if (!agent->heartbeat)
        return agent->recorder ? recorder_due_in_ms(agent->recorder) : -1;
    if (jobs_expire(agent->jobs))
        change_orders(agent);
    if (heartbeat_due_in_ms(agent->heartbeat, jobs_have_news(agent->jobs, sink_state(agent->sink))) == 0)
        send_heartbeat(agent);
    int sleep_ms =
        sooner(heartbeat_due_in_ms(agent->heartbeat, false), jobs_are_active(agent->jobs) ? JOB_POLL_MS : -1);
    return agent->recorder ? sooner(sleep_ms, recorder_due_in_ms(agent->recorder)) : sleep_ms;
}

static void run_until_signalled(Agent *agent, int signals)
{
    enum { SIGNALS, RECORDS, REPLY, SOURCES };
    for (;;) {
        int sleep_ms = attend(agent);
        struct pollfd sources[SOURCES] = {
            [SIGNALS] = {signals, POLLIN, 0},
            [RECORDS] = {agent->recorder ? probe_fd(recorder_probe(agent->recorder)) : -1, POLLIN, 0},
            [REPLY] = {agent->heartbeat ? heartbeat_fd(agent->heartbeat) : -1, POLLIN, 0},
        };
        poll(sources, SOURCES, sleep_ms);
        if (sources[SIGNALS].revents)
            return;
        if (sources[REPLY].revents)
            receive_heartbeat(agent);
    }
}

/* A dormant sampler loads nothing, but should not wait for its first job to find that it never could. */
static bool check_basics(const Settings *settings, GError **error)
{
    g_auto(FileDescriptor) cgroup = settings->cgroup ? cgroup_open(settings->cgroup, error) : -1;
    Event timer = event_for_timer(G_MAXINT, true);
    return (cgroup >= 0 || !settings->cgroup) && event_try(&timer, error);
}

static bool start(Agent *agent, GError **error)
{
    const Settings *settings = agent->settings;
    if (!check_basics(settings, error))
        return false;
    agent->sink = sink_open(settings, error);
    if (!agent->sink)
        return false;
    if (!settings->output) {
        agent->jobs = jobs_new(settings);
        agent->heartbeat = heartbeat_new(settings, error);
        if (agent->heartbeat && settings->upload_binaries)
            agent->uploader = uploader_new(&settings->server, error);
        if (!agent->heartbeat || (settings->upload_binaries && !agent->uploader))
            return false;
    }
    if (settings->dormant)
        return true;
    agent->baseline = order_from_settings(settings);
    agent->recorder = recorder_new(settings, true, error);
    return agent->recorder != NULL;
}

bool agent_run(const Settings *settings, int signals, GError **error)
{
    g_auto(Agent) agent = {.settings = settings, .budget = {.allowed = settings->cpu_budget, .throttle = 1}};
    if (!start(&agent, error))
        return false;
    change_orders(&agent);
    for (guint i = 0; agent.baseline && i < agent.baseline->problems->len; i++)
        log_message("%s", (const char *)agent.baseline->problems->pdata[i]);
    log_message("%s %s until it is stopped", settings->dormant ? "waiting for jobs on" : "sampling",
                settings->cgroup ? settings->cgroup : "the whole host");
    run_until_signalled(&agent, signals);
    if (agent.recorder)
        fall_dormant(&agent);
    return sink_finish(agent.sink, error);
}
