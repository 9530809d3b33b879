#include "sampler/file_keeper.h"

#include "sampler/budget.h"
#include "wire/heartbeat.h"

/* Keeps the open files and the size of a batch bounded however many programs run. */
enum { MAX_NEW_FILES = 1000 };
/* A stack ends at a file whose table is not loaded, so those that are seldom sampled are worth keeping a while. */
static const gint64 KEEP_TABLES_FOR = 5 * G_TIME_SPAN_MINUTE;
static const gint64 RETRY_AFTER = 200 * G_TIME_SPAN_MILLISECOND;

struct FileKeeper {
    Probe *probe;
    CodeFiles *files;
    UnwindStore *tables;   /* NULL with no stacks */
    Runtimes *runtimes;    /* likewise */
    GHashTable *intervals; /* BuildId to the samples that a trace speaks for, where that is not the usual number */
    GArray *missed;        /* FileKey */
    gint64 retired_at, retried_at;
    uint64_t cost_ns;
};

FileKeeper *file_keeper_new(Probe *probe, Runtimes *runtimes)
{
    FileKeeper *keeper = g_new0(FileKeeper, 1);
    keeper->probe = probe;
    keeper->files = code_files_new();
    keeper->intervals = g_hash_table_new_full(build_id_hash, build_id_equal, g_free, NULL);
    keeper->missed = g_array_new(FALSE, FALSE, sizeof(FileKey));
    keeper->retired_at = g_get_monotonic_time();
    keeper->runtimes = runtimes;
    if (runtimes) {
        keeper->tables = unwind_store_new(probe_unwind_maps(probe));
        unwind_store_add(keeper->tables, FILE_VDSO, code_files_use(keeper->files, FILE_VDSO));
    }
    return keeper;
}

void file_keeper_free(FileKeeper *keeper)
{
    if (!keeper)
        return;
    code_files_free(keeper->files);
    unwind_store_free(keeper->tables);
    g_hash_table_unref(keeper->intervals);
    g_array_unref(keeper->missed);
    g_free(keeper);
}

CodeFiles *file_keeper_files(FileKeeper *keeper)
{
    return keeper->files;
}

static void set_interval(uint32_t number, const CodeFile *file, void *data)
{
    FileKeeper *keeper = data;
    uint32_t interval = GPOINTER_TO_UINT(g_hash_table_lookup(keeper->intervals, code_file_id(file)));
    probe_set_trace_interval(keeper->probe, number, interval ? interval : SAMPLES_PER_TRACE);
}

void file_keeper_add(FileKeeper *keeper, const FileRecord *record)
{
    uint64_t start_ns = cpu_time_ns(CLOCK_THREAD_CPUTIME_ID);
    CodeFile *file = code_file_open(record);
    code_files_add(keeper->files, record->number, file);
    if (code_file_was_missed(file))
        g_array_append_val(keeper->missed, record->key);
    if (keeper->tables) {
        /* In this order, so that no stack passes through a runtime's file without its frames. */
        runtimes_add_file(keeper->runtimes, record->number, file);
        unwind_store_add(keeper->tables, record->number, file);
    }
    if (!code_file_problem(file))
        set_interval(record->number, file, keeper);
    keeper->cost_ns += cpu_time_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

/* The next process to run such a file gives us another chance. The pause is for one that we can never open. */
void file_keeper_retry(FileKeeper *keeper)
{
    if (keeper->missed->len == 0 || g_get_monotonic_time() - keeper->retried_at < RETRY_AFTER)
        return;
    for (guint i = 0; i < keeper->missed->len; i++)
        probe_forget_file(keeper->probe, &g_array_index(keeper->missed, FileKey, i));
    g_array_set_size(keeper->missed, 0);
    keeper->retried_at = g_get_monotonic_time();
}

bool file_keeper_will_retry(const FileKeeper *keeper)
{
    return keeper->missed->len > 0;
}

bool file_keeper_is_full(const FileKeeper *keeper)
{
    return code_files_added(keeper->files) > MAX_NEW_FILES;
}

static void on_retired(G_GNUC_UNUSED uint32_t number, const CodeFile *file, void *data)
{
    if (!code_file_was_missed(file))
        probe_forget_file(((FileKeeper *)data)->probe, code_file_key(file));
}

static void on_closing(uint32_t number, G_GNUC_UNUSED const CodeFile *file, void *data)
{
    FileKeeper *keeper = data;
    probe_set_trace_interval(keeper->probe, number, SAMPLES_PER_TRACE);
    if (keeper->tables) {
        unwind_store_remove(keeper->tables, number);
        runtimes_remove_file(keeper->runtimes, number);
    }
}

void file_keeper_retire(FileKeeper *keeper)
{
    if (keeper->tables && !file_keeper_is_full(keeper) && g_get_monotonic_time() - keeper->retired_at < KEEP_TABLES_FOR)
        return;
    code_files_retire(keeper->files, on_retired, on_closing, keeper);
    keeper->retired_at = g_get_monotonic_time();
}

void file_keeper_set_appetites(FileKeeper *keeper, const json_t *appetites)
{
    if (g_hash_table_size(keeper->intervals) == 0 && json_array_size(appetites) == 0)
        return;
    g_hash_table_remove_all(keeper->intervals);
    JSON_FOR_EACH (entry, appetites) {
        BuildId id;
        double appetite = json_double(entry, "appetite");
        guint interval = (guint)(SAMPLES_PER_TRACE / CLAMP(appetite, APPETITE_LEAST, APPETITE_MOST));
        if (appetite > 0 && json_text(entry, "build_id") && build_id_parse(&id, json_text(entry, "build_id"), NULL))
            g_hash_table_insert(keeper->intervals, g_memdup2(&id, sizeof id), GUINT_TO_POINTER(interval));
    }
    code_files_visit(keeper->files, set_interval, keeper);
}

unsigned file_keeper_hunger(const FileKeeper *keeper)
{
    unsigned least = SAMPLES_PER_TRACE;
    GHashTableIter iter;
    gpointer interval;
    for (g_hash_table_iter_init(&iter, keeper->intervals); g_hash_table_iter_next(&iter, NULL, &interval);)
        least = MIN(least, GPOINTER_TO_UINT(interval));
    return SAMPLES_PER_TRACE / least;
}

uint64_t file_keeper_cost_ns(const FileKeeper *keeper)
{
    return keeper->cost_ns;
}
