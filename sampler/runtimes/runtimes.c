#include "sampler/runtimes/runtimes.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/log.h"
#include "sampler/runtimes/go.h"
#include "sampler/runtimes/hotspot/hotspot.h"
#include "sampler/runtimes/jit/jit.h"
#include "sampler/runtimes/name_cache.h"
#include "sampler/runtimes/python.h"
#include "sampler/runtimes/v8/v8.h"
#include "wire/batch.h"

static const Runtime *const modules[RUNTIMES] = {
    [RUNTIME_PYTHON] = &python_runtime, [RUNTIME_GO] = &go_runtime,        [RUNTIME_JAVA] = &hotspot_runtime,
    [RUNTIME_NODE] = &v8_runtime,       [RUNTIME_PERF_MAP] = &jit_runtime,
};

static const gint64 POLL_EVERY = 100 * G_TIME_SPAN_MILLISECOND;
static const gint64 LONGEST_PAUSE = 30 * G_TIME_SPAN_SECOND;
static const gint64 FORGET_AFTER = 2 * G_TIME_SPAN_MINUTE;

typedef struct {
    RuntimeKind kind; /* RUNTIMES if it concerns them all */
    char text[];
} Problem;

/* A process that the kernel has announced. */
typedef struct {
    uint64_t key;
    uint32_t wanted; /* the runtimes that it was offered to */
    Problem *problem;

    /* While no module is attached. The kernel is made to announce it again after each pause. */
    gint64 offered_at, pause;
    bool is_awaited;

    Process *process;
    void *attached;
    RuntimeFacts facts;
    bool has_ended;
} Known;

struct Runtimes {
    RuntimeMaps maps;
    uint32_t wanted;
    GHashTable *processes;     /* key to Known */
    GHashTable *file_problems; /* number to Problem */
    GHashTable *said;          /* the problems' texts that have been printed */
    Notes *notes;
    FrameNames names;
    NameCache *kept_names;
    gint64 polled_at;
    gint64 pause_ends_at; /* the soonest of the processes' pauses; G_MAXINT64 if there is none */
};

static void known_free(gpointer data)
{
    Known *known = data;
    if (known->attached && modules[known->facts.runtime]->detach)
        modules[known->facts.runtime]->detach(known->attached);
    process_free(known->process);
    g_free(known->problem);
    g_free(known);
}

Runtimes *runtimes_new(RuntimeMaps maps)
{
    Runtimes *runtimes = g_new0(Runtimes, 1);
    runtimes->maps = maps;
    runtimes->pause_ends_at = G_MAXINT64;
    runtimes->processes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, known_free);
    runtimes->file_problems = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    runtimes->said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    runtimes->notes = notes_new();
    runtimes->kept_names = name_cache_new();
    runtimes->names.text = g_string_new(NULL);
    return runtimes;
}

void runtimes_free(Runtimes *runtimes)
{
    if (!runtimes)
        return;
    g_hash_table_unref(runtimes->processes);
    g_hash_table_unref(runtimes->file_problems);
    g_hash_table_unref(runtimes->said);
    notes_free(runtimes->notes);
    name_cache_free(runtimes->kept_names);
    g_string_free(runtimes->names.text, TRUE);
    g_free(runtimes);
}

static bool matters(const Runtimes *runtimes, const Problem *problem)
{
    return problem && (problem->kind == RUNTIMES || runtimes->wanted >> problem->kind & 1);
}

static Problem *problem_new(Runtimes *runtimes, RuntimeKind kind, const GError *error)
{
    g_autofree char *text = NULL;
    batch_set_text(&text, error->message);
    Problem *problem = g_malloc(sizeof *problem + strlen(text) + 1);
    problem->kind = kind;
    memcpy(problem->text, text, strlen(text) + 1);
    if (matters(runtimes, problem) && g_hash_table_size(runtimes->said) < BATCH_MAX_NOTICES &&
        g_hash_table_add(runtimes->said, g_steal_pointer(&text)))
        log_message("native frames only: %s", problem->text);
    return problem;
}

/* The offsets in its segments are those that Locations have, even if the code was moved to huge pages. */
static ElfImage *image_as_located(const CodeFile *file)
{
    ElfImage *image = g_memdup2(code_file_image(file), sizeof *image);
    image->segments = g_array_copy(image->segments);
    for (guint i = 0; i < image->segments->len; i++)
        g_array_index(image->segments, ElfSegment, i).offset -= code_file_bias(file);
    return image;
}

void runtimes_add_file(Runtimes *runtimes, uint32_t number, const CodeFile *file)
{
    if (code_file_problem(file) || code_file_image(file)->machine != EM_X86_64 || !code_file_image(file)->is_64_bit)
        return;
    g_autoptr(Elf) elf = elf_file_from_fd(code_file_fd(file), NULL);
    g_autoptr(ElfImage) image = image_as_located(file);
    for (RuntimeKind kind = 0; elf && kind < RUNTIMES; kind++) {
        g_autoptr(GError) error = NULL;
        RuntimeFacts facts = {.runtime = kind, .file = number};
        if (modules[kind]->examine)
            facts.state = modules[kind]->examine(elf, image, &facts, &error);
        if (error) {
            g_prefix_error(&error, "%s: ", code_file_path(file));
            g_hash_table_insert(runtimes->file_problems, GUINT_TO_POINTER(number), problem_new(runtimes, kind, error));
        }
        if (facts.state != FACTS_NONE) {
            bpf_map_update_elem(runtimes->maps.files, &number, &facts, BPF_ANY);
            return;
        }
    }
}

void runtimes_remove_file(Runtimes *runtimes, uint32_t number)
{
    bpf_map_delete_elem(runtimes->maps.files, &number);
    g_hash_table_remove(runtimes->file_problems, GUINT_TO_POINTER(number));
}

static void offer(Runtimes *runtimes, Known *known)
{
    for (RuntimeKind kind = 0; !known->attached && kind < RUNTIMES; kind++) {
        g_autoptr(GError) error = NULL;
        known->facts = (RuntimeFacts){.runtime = kind, .state = FACTS_READY};
        if (known->wanted >> kind & 1 && modules[kind]->attach)
            known->attached = modules[kind]->attach(known->process, &known->facts, &error);
        if (error && !known->problem && process_is_alive(known->process))
            known->problem = problem_new(runtimes, kind, error);
    }
    process_forget_mappings(known->process);
    if (known->attached)
        bpf_map_update_elem(runtimes->maps.processes, &known->key, &known->facts, BPF_ANY);
    else
        g_clear_pointer(&known->process, process_free);
}

static void note_pause(Runtimes *runtimes, const Known *known)
{
    if (!known->attached && !known->is_awaited)
        runtimes->pause_ends_at = MIN(runtimes->pause_ends_at, known->offered_at + known->pause);
}

void runtimes_add_process(Runtimes *runtimes, const ProcessRecord *record)
{
    Known *known = g_hash_table_lookup(runtimes->processes, &record->process);
    if (!known) {
        known = g_memdup2(&(Known){.key = record->process}, sizeof *known);
        g_hash_table_insert(runtimes->processes, &known->key, known);
    }
    if (known->attached)
        return;
    known->wanted = record->wanted;
    known->offered_at = g_get_monotonic_time();
    known->pause = CLAMP(2 * known->pause, POLL_EVERY, LONGEST_PAUSE);
    known->is_awaited = false;
    g_clear_pointer(&known->problem, g_free);
    g_autoptr(GError) error = NULL;
    known->process = process_open((int)record->pid, &error);
    if (known->process)
        offer(runtimes, known);
    else if (error)
        known->problem = problem_new(runtimes, RUNTIMES, error);
    note_pause(runtimes, known);
}

void runtimes_add_note(Runtimes *runtimes, const NoteRecord *record)
{
    if (notes_add(runtimes->notes, record))
        ++*runtimes->maps.note_generation;
}

static void name_frame(Runtimes *runtimes, const StackRecord *record, const Known *known, const __u64 words[2])
{
    RuntimeKind kind = RUNTIME_WORD_KIND(words[0]);
    RuntimeFrame frame = {words[0] & RUNTIME_DETAIL_MASK, words[1], record->time_ns,
                          known && known->facts.runtime == kind ? known->attached : NULL, runtimes->notes};
    FrameNames *names = &runtimes->names;
    names->kind = modules[kind]->frame_kind;
    FrameKey key = {record->process, {words[0], words[1]}};
    if (modules[kind]->has_lasting_names && name_cache_recall(runtimes->kept_names, &key, names))
        return;
    size_t text_length = names->text->len;
    if (!modules[kind]->name(&frame, names)) {
        g_autofree char *unknown = g_strdup_printf("[%s]", frame_kind_runtime(names->kind));
        frame_names_add(names, unknown, "", 0);
    } else if (modules[kind]->has_lasting_names) {
        name_cache_keep(runtimes->kept_names, &key, names, text_length);
    }
}

const StackRecord *runtimes_name_stack(Runtimes *runtimes, const StackRecord *record, size_t *size)
{
    if (!record->process)
        return record;
    const Known *known = g_hash_table_lookup(runtimes->processes, &record->process);
    frame_names_begin(&runtimes->names, record);
    for (unsigned i = record->kernel_depth; i < record->depth; i++) {
        if (IS_RUNTIME_WORD(record->frames[i]))
            name_frame(runtimes, record, known, &record->frames[i++]);
        else
            frame_names_add_location(&runtimes->names, record->frames[i]);
    }
    return frame_names_finish(&runtimes->names, size);
}

static bool forget_in_kernel(const Runtimes *runtimes, const Known *known)
{
    bpf_map_delete_elem(runtimes->maps.processes, &known->key);
    return true;
}

/* Returns whether to forget it. One that has ended stays for another round, until its last stacks are read. */
static gboolean attend(G_GNUC_UNUSED gpointer key, gpointer value, gpointer data)
{
    Runtimes *runtimes = data;
    Known *known = value;
    if (!known->attached) {
        gint64 waited = runtimes->polled_at - known->offered_at;
        if (!known->is_awaited && waited >= known->pause)
            known->is_awaited = forget_in_kernel(runtimes, known);
        note_pause(runtimes, known);
        return known->is_awaited && waited > FORGET_AFTER;
    }
    if (known->has_ended)
        return forget_in_kernel(runtimes, known);
    known->has_ended = !process_is_alive(known->process);
    const Runtime *module = modules[known->facts.runtime];
    if (module->refresh && module->refresh(known->attached, &known->facts))
        bpf_map_update_elem(runtimes->maps.processes, &known->key, &known->facts, BPF_EXIST);
    return false;
}

void runtimes_poll(Runtimes *runtimes)
{
    gint64 now = g_get_monotonic_time();
    if (now - runtimes->polled_at < POLL_EVERY)
        return;
    runtimes->polled_at = now;
    runtimes->pause_ends_at = G_MAXINT64;
    g_hash_table_foreach_remove(runtimes->processes, attend, runtimes);
}

gint64 runtimes_due_at(const Runtimes *runtimes)
{
    return MAX(runtimes->pause_ends_at, runtimes->polled_at + POLL_EVERY);
}

/* A module that is asked earlier, or at all, may be switched on now. */
static gboolean may_get_another_module(G_GNUC_UNUSED gpointer key, gpointer value, gpointer data)
{
    const Runtimes *runtimes = data;
    const Known *known = value;
    return runtimes->wanted & ~known->wanted && forget_in_kernel(runtimes, known);
}

void runtimes_switch(Runtimes *runtimes, uint32_t wanted)
{
    runtimes->wanted = wanted;
    g_hash_table_foreach_remove(runtimes->processes, may_get_another_module, runtimes);
}

static void add_notice(const Runtimes *runtimes, const Problem *problem, GPtrArray *notices)
{
    if (matters(runtimes, problem) && notices->len < BATCH_MAX_NOTICES &&
        !g_ptr_array_find_with_equal_func(notices, problem->text, g_str_equal, NULL))
        g_ptr_array_add(notices, g_strdup(problem->text));
}

void runtimes_add_notices(const Runtimes *runtimes, GPtrArray *notices)
{
    GHashTableIter iter;
    gpointer value;
    for (g_hash_table_iter_init(&iter, runtimes->file_problems); g_hash_table_iter_next(&iter, NULL, &value);)
        add_notice(runtimes, value, notices);
    for (g_hash_table_iter_init(&iter, runtimes->processes); g_hash_table_iter_next(&iter, NULL, &value);)
        add_notice(runtimes, ((const Known *)value)->problem, notices);
}
