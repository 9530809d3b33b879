#include "sampler/telemetry.h"

#include <bpf_shared.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "sampler/events.h"

/* The columns of /proc/stat. */
enum { TICKS_IDLE = 3, TICKS_IO_WAIT, TICKS_STEAL = 7, TICK_KINDS };
enum { PRESSURES = 3, BYTES_A_TRANSFER = 64 };
/* Counters go by the kernel's generic numbers, and then this one. */
enum { MEMORY_TRANSFERS = PERF_COUNT_HW_STALLED_CYCLES_BACKEND + 1, COUNTER_KINDS };

static const char *const pressure_names[PRESSURES] = {"cpu", "memory", "io"};

static const struct {
    const char *name;
    int part, whole;
} ratios[] = {
    {"ipc", PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES},
    {"cache_miss_rate", PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES},
    {"branch_miss_rate", PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"frontend_stall_rate", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, PERF_COUNT_HW_CPU_CYCLES},
    {"backend_stall_rate", PERF_COUNT_HW_STALLED_CYCLES_BACKEND, PERF_COUNT_HW_CPU_CYCLES},
};

/* Memory controllers, and each one's event for all of its reads and writes. */
static const struct {
    const char *pattern;
    uint64_t config;
} controllers[] = {
    {"/sys/bus/event_source/devices/uncore_imc_[0-9]*", 0}, /* Intel's names its events */
    {"/sys/bus/event_source/devices/amd_umc_[0-9]*", 0x0a},
};

typedef struct {
    gint64 time; /* monotonic */
    uint64_t ticks[TICK_KINDS];
    int64_t stalled_us[PRESSURES]; /* -1 if unknown */
} Snapshot;

typedef struct {
    int kind, fd;
} Counter;

struct Telemetry {
    Snapshot last;
    GArray *counters; /* Counter; opened anew for each window, which also follows CPUs that come and go */
};

/* What follows mark on the first line that has it, or NULL. */
static char *text_after(const char *path, const char *mark)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char line[512], *found = NULL;
    while (!found && fgets(line, sizeof line, file))
        found = strstr(line, mark);
    fclose(file);
    return found ? g_strstrip(g_strdup(found + strlen(mark))) : NULL;
}

static int64_t number_after(const char *directory, const char *name, const char *mark)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *text = text_after(path, mark);
    return text ? strtoll(text, NULL, 0) : -1;
}

char *telemetry_cpu_model(void)
{
    g_autofree char *model = text_after("/proc/cpuinfo", "model name\t:");
    return g_utf8_make_valid(model ? model : "", -1);
}

static Snapshot take_snapshot(void)
{
    Snapshot now = {.time = g_get_monotonic_time()};
    g_autofree char *ticks = text_after("/proc/stat", "cpu ");
    char *at = ticks;
    for (int i = 0; at && i < TICK_KINDS; i++)
        now.ticks[i] = strtoull(at, &at, 10);
    for (int i = 0; i < PRESSURES; i++)
        now.stalled_us[i] = number_after("/proc/pressure", pressure_names[i], "total=");
    return now;
}

static bool open_counter(Telemetry *telemetry, int kind, uint32_t type, uint64_t config, int cpu)
{
    Event event = {"", {.size = sizeof event.attr, .type = type, .config = config}};
    Counter counter = {kind, event_open(&event, cpu, NULL)};
    if (counter.fd >= 0)
        g_array_append_val(telemetry->counters, counter);
    return counter.fd >= 0;
}

/* Its cpumask lists one CPU of each socket. */
static void open_controller(Telemetry *telemetry, const char *directory, uint64_t config)
{
    static const char *const halves[] = {"events/cas_count_read", "events/cas_count_write"};
    for (size_t i = 0; i < G_N_ELEMENTS(halves) && number_after(directory, halves[i], "event=") >= 0; i++)
        config |= number_after(directory, halves[i], "event=") | MAX(number_after(directory, halves[i], "umask="), 0)
                                                                     << 8;
    g_autofree char *path = g_build_filename(directory, "cpumask", NULL);
    g_autofree char *mask = text_after(path, "");
    g_auto(GStrv) cpus = g_strsplit(mask && config ? mask : "", ",", -1);
    for (char **cpu = cpus; *cpu; cpu++)
        open_counter(telemetry, MEMORY_TRANSFERS, number_after(directory, "type", ""), config,
                     (int)strtol(*cpu, NULL, 10));
}

static void open_counters(Telemetry *telemetry)
{
    long cpus = sysconf(_SC_NPROCESSORS_CONF);
    for (int kind = 0; kind < MEMORY_TRANSFERS; kind++) {
        for (int cpu = 0; cpu < cpus && kind != PERF_COUNT_HW_BUS_CYCLES; cpu++)
            open_counter(telemetry, kind, PERF_TYPE_HARDWARE, kind, cpu);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(controllers); i++) {
        glob_t found = {0};
        glob(controllers[i].pattern, 0, NULL, &found);
        for (size_t n = 0; n < found.gl_pathc; n++)
            open_controller(telemetry, found.gl_pathv[n], controllers[i].config);
        globfree(&found);
    }
}

static void close_counter(gpointer counter)
{
    close(((Counter *)counter)->fd);
}

Telemetry *telemetry_new(void)
{
    Telemetry *telemetry = g_new0(Telemetry, 1);
    telemetry->last = take_snapshot();
    telemetry->counters = g_array_new(FALSE, FALSE, sizeof(Counter));
    g_array_set_clear_func(telemetry->counters, close_counter);
    open_counters(telemetry);
    return telemetry;
}

void telemetry_free(Telemetry *telemetry)
{
    if (!telemetry)
        return;
    g_array_unref(telemetry->counters);
    g_free(telemetry);
}

static void add_times(Batch *batch, const Snapshot *before, const Snapshot *now)
{
    double ticks[TICK_KINDS], all = 0;
    for (int i = 0; i < TICK_KINDS; i++) {
        ticks[i] = MAX((double)now->ticks[i] - (double)before->ticks[i], 0);
        all += ticks[i];
    }
    if (all > 0) {
        batch_add_reading(batch, "cpu_busy", 1 - (ticks[TICKS_IDLE] + ticks[TICKS_IO_WAIT] + ticks[TICKS_STEAL]) / all);
        batch_add_reading(batch, "cpu_steal", ticks[TICKS_STEAL] / all);
    }
    for (int i = 0; i < PRESSURES; i++) {
        g_autofree char *name = g_strconcat("pressure_", pressure_names[i], NULL);
        double share = (double)(now->stalled_us[i] - before->stalled_us[i]) / (double)(now->time - before->time);
        if (before->stalled_us[i] >= 0 && now->stalled_us[i] >= 0)
            batch_add_reading(batch, name, MIN(share, 1));
    }
}

static void add_counts(Batch *batch, const GArray *counters, double seconds)
{
    double sums[COUNTER_KINDS] = {0};
    for (guint i = 0; i < counters->len; i++) {
        const Counter *counter = &g_array_index(counters, Counter, i);
        EventCount read;
        if (event_read(counter->fd, &read))
            sums[counter->kind] += (double)scale_for_multiplexing(read.count, read.enabled_ns, read.running_ns);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(ratios); i++) {
        if (sums[ratios[i].part] > 0 && sums[ratios[i].whole] > 0)
            batch_add_reading(batch, ratios[i].name, sums[ratios[i].part] / sums[ratios[i].whole]);
    }
    if (sums[MEMORY_TRANSFERS] > 0)
        batch_add_reading(batch, "memory_bytes_per_second", sums[MEMORY_TRANSFERS] * BYTES_A_TRANSFER / seconds);
}

void telemetry_take(Telemetry *telemetry, Batch *batch)
{
    Snapshot now = take_snapshot();
    if (now.time == telemetry->last.time)
        return;
    g_autofree char *model = telemetry_cpu_model();
    batch_set_text(&batch->cpu_model, model);
    add_times(batch, &telemetry->last, &now);
    add_counts(batch, telemetry->counters, (double)(now.time - telemetry->last.time) / G_USEC_PER_SEC);
    g_array_set_size(telemetry->counters, 0);
    open_counters(telemetry);
    telemetry->last = now;
}
