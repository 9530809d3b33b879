/* POST /v1/heartbeats, which a whole-host sampler sends for as long as it runs. Both bodies are JSON objects. A reader
 * ignores members that it does not know, and takes a missing one as empty.
 *
 * The request:
 *   sampler     random hex, new at each start
 *   host, arch, version, kernel, cpu_model; cpus (a number)
 *   labels      {KEY: VALUE}, from --label
 *   services    [NAME]: those sampled in the last window, so none while it is dormant
 *   mode        "continuous" or "dormant"
 *   interval    seconds until the next heartbeat, unless the reply asks for fewer
 *   limits      {frequency, seconds, cpu_percent}: the most that this host allows
 *   throttle    1, or the factor by which the CPU budget is dividing every rate
 *   branches    "hardware", "lookahead" or "timer"; "off" while nothing is sampled
 *   overhead    {cpu_percent, memory_bytes}: the sampler's share of the host's CPUs, and its resident memory
 *   errors      [TEXT]: what is going wrong outside any job
 *   spool       {batches, bytes, dropped}
 *   jobs        [{id, state, elapsed, seconds, frequency, samples, problems: [TEXT]}]
 *               state is "running"; then "done" or "cancelled" once the job's last batch is acknowledged; or "failed"
 *               if nothing that it asks for can be done here. seconds and frequency are as the host capped them.
 *               problems names each event that the host lacks, and each cap. A job is listed while the reply lists it,
 *               and after that until its last state has been sent once.
 *   binaries    [BUILD-ID]: with --upload-binaries only, those that it could upload now
 *
 * The reply:
 *   interval    optional: seconds until the next heartbeat
 *   jobs        [{id, seconds, frequency, services: [NAME], labels: {KEY: VALUE}, events: [NAME], profilers: [NAME]}]
 *               All that this host should be running. The server selects by host, and the sampler by service and label;
 *               an empty selector matches all. id is a positive integer. A sampler runs an id once, for that many
 *               seconds from when it first sees it, and cancels a running job that is no longer listed.
 *               profilers are "cpu", "branches" and "off-cpu"; events are counters. With neither, it means "cpu".
 *               A job may have runtimes: [NAME] (wire/runtimes.h). For what it selects, and while it runs, they replace
 *               the sampler's --runtimes.
 *   branches    [{build_id, appetite}]: a factor on the usual amount of branch records from that build, from
 *               APPETITE_LEAST (saturated) to APPETITE_MOST (hungry). A build that is not listed gets 1.
 *   upload      [BUILD-ID]: of the request's binaries, those that this host is to send, each as the body of
 *               PUT /v1/host-binaries/{build-id}. The server asks one host at a time. */
#pragma once

#define HEARTBEAT_PATH "/v1/heartbeats"
#define HOST_BINARIES_PATH "/v1/host-binaries/"

#define PROFILER_CPU "cpu"
#define PROFILER_BRANCHES "branches"
#define PROFILER_OFF_CPU "off-cpu"

#define APPETITE_LEAST 0.125
#define APPETITE_MOST 4.0

enum { HEARTBEAT_DEFAULT_INTERVAL_S = 10, HEARTBEAT_MAX_BINARIES = 1000, JOB_MAX_EVENTS = 4 };
/* A sampler waits as long as a refusal's Retry-After says, up to this. */
enum { LONGEST_RETRY_AFTER_S = 600 };
