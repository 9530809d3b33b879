#include "sampler/window.h"

#include <string.h>

#include "wire/branch_stack.h"

/* Against a thread's first sample, which would be given all its time so far. */
enum { MAX_PERIODS_A_SAMPLE = 10 };

static const char *const trace_end_names[END_KINDS] = {
    [END_COMPLETE] = "complete",
    [END_SYSTEM_CALL] = "system call",
    [END_INSTRUCTION] = "instruction not modelled",
    [END_UNKNOWN_CONDITION] = "branch on an unknown value",
    [END_UNKNOWN_TARGET] = "jump to an unknown address",
    [END_UNKNOWN_ADDRESS] = "store to an unknown address",
    [END_FAULT] = "the thread would fault",
    [END_CODE_ABSENT] = "code not yet in memory",
    [END_WAITING] = "waiting for another thread",
    [END_ALIASED_MEMORY] = "memory mapped twice",
    [END_MAPPINGS_CHANGING] = "mappings were changing",
    [END_DEVICE_MEMORY] = "skipped: the process maps device memory",
    [END_32_BIT] = "skipped: 32-bit process",
    [END_BUSY] = "skipped: too many samples at once",
};

/* A range and the branch that ends it, summed together so that each costs one look-up. Either may be absent:
 * first is 0 with no range, and target is 0 with no branch. */
typedef struct {
    Location first, last, target;
    uint64_t weight;
} Step;

typedef struct {
    const CodeFile *file;
    uint64_t samples, traced, cpu_ns, trace_ends[END_KINDS];
    Counts *points;      /* by ELF address; NULL if there are none */
    BatchBinary *binary; /* while the window is ending */
} FileSums;

struct Window {
    SampleSource source;
    CodeFiles *code_files;
    GHashTable *files;    /* number to FileSums */
    GHashTable *steps;    /* a set of Step */
    GHashTable *runtimes; /* thread to its CPU time at its last sample */
    GArray *dropped;      /* Tally */
    uint64_t traced_ns;   /* the CPU time that the steps stand for */
    TraceWeigher *weigher;
};

static guint step_hash(gconstpointer key)
{
    const Step *step = key;
    return (guint)((step->first * 0x9e3779b97f4a7c15 + step->target) * 0x9e3779b97f4a7c15 >> 32);
}

static gboolean step_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, offsetof(Step, weight)) == 0;
}

static void file_sums_free(gpointer data)
{
    FileSums *sums = data;
    counts_free(sums->points);
    g_free(sums);
}

Window *window_new(SampleSource source, CodeFiles *files, TraceWeigher *weigher)
{
    Window *window = g_new0(Window, 1);
    window->source = source;
    window->code_files = files;
    window->weigher = weigher;
    window->files = g_hash_table_new_full(NULL, NULL, NULL, file_sums_free);
    window->steps = g_hash_table_new_full(step_hash, step_equal, g_free, NULL);
    window->runtimes = g_hash_table_new(NULL, NULL);
    window->dropped = tally_new();
    return window;
}

void window_free(Window *window)
{
    if (!window)
        return;
    g_hash_table_unref(window->files);
    g_hash_table_unref(window->steps);
    g_hash_table_unref(window->runtimes);
    g_array_unref(window->dropped);
    g_free(window);
}

static FileSums *file_of(Window *window, Location location)
{
    gpointer number = GUINT_TO_POINTER(LOCATION_FILE(location));
    FileSums *sums = g_hash_table_lookup(window->files, number);
    const CodeFile *file = sums ? NULL : code_files_use(window->code_files, LOCATION_FILE(location));
    if (file) {
        sums = g_new0(FileSums, 1);
        sums->file = file;
        g_hash_table_insert(window->files, number, sums);
    }
    return sums;
}

static void add_step(Window *window, Step step)
{
    Step *known = g_hash_table_lookup(window->steps, &step);
    if (known)
        known->weight += step.weight;
    else
        g_hash_table_add(window->steps, g_memdup2(&step, sizeof step));
}

/* These two return whether the sample had a range to count. */
static bool add_trace(Window *window, const SampleRecord *trace)
{
    /* The first range starts wherever the CPU happened to stall, so it is left out. */
    if (trace->count < 2 || !trace->ranges[1].last)
        return false;
    uint32_t weight =
        (trace_weight(window->weigher, trace) * trace->speaks_for + SAMPLES_PER_TRACE / 2) / SAMPLES_PER_TRACE;
    for (unsigned i = 1; i < trace->count && trace->ranges[i].last; i++) {
        const TraceRange *range = &trace->ranges[i];
        add_step(window, (Step){range->first, range->last, i + 1 < trace->count ? range[1].first : 0, weight});
    }
    return true;
}

static bool add_hardware_records(Window *window, const SampleRecord *sample)
{
    Branch branches[BRANCH_MAX_RECORDS];
    size_t count = branch_stack_clean((const BranchRecord *)sample->hardware, sample->count, branches);
    bool counted = false;
    for (size_t i = 0; i < count; i++) {
        add_step(window, (Step){branches[i].follows ? branches[i - 1].to : 0, branches[i].from, branches[i].to,
                                sample->speaks_for});
        counted |= branches[i].follows;
    }
    return counted;
}

/* A hardware event counts branches, so the time comes from the thread's own clock. */
static uint64_t cpu_time_of(Window *window, const SampleRecord *sample)
{
    if (window->source != SOURCE_HARDWARE)
        return sample->period_ns;
    gpointer thread = GUINT_TO_POINTER(sample->thread), before;
    bool seen = g_hash_table_lookup_extended(window->runtimes, thread, NULL, &before);
    g_hash_table_insert(window->runtimes, thread, GSIZE_TO_POINTER(sample->runtime_ns));
    uint64_t elapsed = seen ? sample->runtime_ns - GPOINTER_TO_SIZE(before) : sample->period_ns;
    return MIN(elapsed, MAX_PERIODS_A_SAMPLE * sample->period_ns);
}

static const char *reason_to_drop(const FileSums *sums, Location location)
{
    if (LOCATION_FILE(location) == FILE_ANONYMOUS)
        return "the code has no file, as with a JIT";
    if (!sums)
        return "the mappings were changing";
    if (code_file_problem(sums->file))
        return code_file_problem(sums->file);
    return code_file_address(sums->file, LOCATION_OFFSET(location)) ? NULL : "outside the file's executable segments";
}

void window_add_sample(Window *window, const SampleRecord *sample)
{
    FileSums *sums = file_of(window, sample->location);
    const char *reason = reason_to_drop(sums, sample->location);
    uint64_t cpu_ns = cpu_time_of(window, sample);
    if (!sums || reason) {
        tally_add(window->dropped, reason, 1);
        return;
    }
    sums->samples++;
    sums->cpu_ns += cpu_ns;
    sums->trace_ends[sample->end]++;
    if (!sample->speaks_for)
        return;
    cpu_ns *= sample->speaks_for;
    if (window->source == SOURCE_HARDWARE ? add_hardware_records(window, sample) : add_trace(window, sample)) {
        sums->traced++;
        window->traced_ns += cpu_ns;
        return;
    }
    uint64_t address = code_file_address(sums->file, LOCATION_OFFSET(sample->location));
    if (!sums->points)
        sums->points = counts_new();
    counts_add(sums->points, COUNT_POINT, (CountRow){address, address, cpu_ns, 0});
}

size_t window_size(const Window *window)
{
    return g_hash_table_size(window->steps);
}

typedef struct {
    Window *window;
    Batch *batch;
    GHashTable *binaries; /* BuildId to BatchBinary: several files can be one build */
    CodeBuffer code;
} Ending;

static BatchBinary *binary_of(Ending *ending, FileSums *sums)
{
    if (!sums || code_file_problem(sums->file))
        return NULL;
    if (!sums->binary)
        sums->binary = g_hash_table_lookup(ending->binaries, code_file_id(sums->file));
    if (!sums->binary) {
        sums->binary = batch_add_binary(ending->batch, code_file_id(sums->file), code_file_path(sums->file));
        g_hash_table_insert(ending->binaries, &sums->binary->id, sums->binary);
    }
    return sums->binary;
}

static void count_step(Ending *ending, const Step *step)
{
    FileSums *source = file_of(ending->window, step->last), *target = file_of(ending->window, step->target);
    BatchBinary *from_binary = binary_of(ending, source), *to_binary = binary_of(ending, target);
    uint64_t from = from_binary ? code_file_address(source->file, LOCATION_OFFSET(step->last)) : 0;
    uint64_t to = to_binary ? code_file_address(target->file, LOCATION_OFFSET(step->target)) : 0;

    if (from && LOCATION_FILE(step->first) == LOCATION_FILE(step->last)) {
        uint32_t first = LOCATION_OFFSET(step->first), last = LOCATION_OFFSET(step->last);
        unsigned length = code_file_check_range(source->file, &ending->code, first, last);
        if (length)
            counts_add(from_binary->counts, COUNT_RANGE, (CountRow){from - (last - first), from, step->weight, length});
    }
    if (from && step->target)
        counts_add(from_binary->counts, COUNT_BRANCH,
                   (CountRow){from, from_binary == to_binary ? to : 0, step->weight, 0});
    if (to && from_binary != to_binary)
        counts_add(to_binary->counts, COUNT_BRANCH, (CountRow){0, to, step->weight, 0});
}

static int step_order(const void *left, const void *right)
{
    const Step *a = *(const Step *const *)left, *b = *(const Step *const *)right;
    return (a->first > b->first) - (a->first < b->first);
}

static void count_file(G_GNUC_UNUSED gpointer number, gpointer value, gpointer data)
{
    Ending *ending = data;
    FileSums *sums = value;
    BatchBinary *binary = sums->samples ? binary_of(ending, sums) : NULL;
    if (binary) {
        binary->samples += sums->samples;
        binary->traced += sums->traced;
        binary->cpu_ns += sums->cpu_ns;
        ending->batch->samples_taken += sums->samples;
        for (int end = END_NONE + 1; end < END_KINDS; end++)
            tally_add(binary->trace_ends, trace_end_names[end], sums->trace_ends[end]);
        if (sums->points)
            counts_merge(binary->counts, sums->points, 1);
    }
}

Batch *window_end(Window *window)
{
    g_autoptr(GHashTable) binaries = g_hash_table_new(build_id_hash, build_id_equal);
    Ending ending = {.window = window, .batch = batch_new(), .binaries = binaries};
    Batch *batch = ending.batch;

    guint count;
    g_autofree gpointer *steps = g_hash_table_get_keys_as_array(window->steps, &count);
    qsort(steps, count, sizeof *steps, step_order);
    for (guint i = 0; i < count; i++)
        count_step(&ending, steps[i]);
    g_hash_table_foreach(window->files, count_file, &ending);
    batch_scale_traces(batch, (double)window->traced_ns);

    batch->source = window->source;
    batch->samples_taken += tally_total(window->dropped);
    g_array_unref(batch->dropped);
    batch->dropped = g_array_ref(window->dropped);
    return batch;
}
