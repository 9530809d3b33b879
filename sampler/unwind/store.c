#include "sampler/unwind/store.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "sampler/unwind/readers.h"

typedef struct {
    BuildId id;
    UnwindFile place;
    unsigned chunks, users;
} LoadedTable;

struct UnwindStore {
    UnwindMaps maps;
    GHashTable *tables;       /* BuildId to LoadedTable */
    GHashTable *files;        /* number to LoadedTable */
    GHashTable *rule_numbers; /* UnwindRule to its index in the map */
    uint32_t tables_made;
    unsigned chunks;
};

UnwindStore *unwind_store_new(UnwindMaps maps)
{
    UnwindStore *store = g_new0(UnwindStore, 1);
    store->maps = maps;
    store->tables = g_hash_table_new_full(build_id_hash, build_id_equal, NULL, g_free);
    store->files = g_hash_table_new(NULL, NULL);
    store->rule_numbers = unwind_rule_set_new();
    bpf_map_update_elem(maps.files, &(uint32_t){FILE_ANONYMOUS}, &(UnwindFile){0}, BPF_ANY);
    return store;
}

void unwind_store_free(UnwindStore *store)
{
    if (!store)
        return;
    g_hash_table_unref(store->tables);
    g_hash_table_unref(store->files);
    g_hash_table_unref(store->rule_numbers);
    g_free(store);
}

/* Entry 0 is RULE_GUESS, which also stands in for a rule that there is no room for. */
static uint16_t number_rule(UnwindStore *store, const UnwindRule *rule)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(store->rule_numbers, rule));
    if (number || rule->kind == RULE_GUESS)
        return number;
    number = g_hash_table_size(store->rule_numbers) + 1;
    if (bpf_map_update_elem(store->maps.rules, &number, rule, BPF_ANY) != 0)
        return 0;
    g_hash_table_insert(store->rule_numbers, g_memdup2(rule, sizeof *rule), GUINT_TO_POINTER(number));
    return number;
}

static bool put_chunk(UnwindStore *store, LoadedTable *loaded, const UnwindRow *rows, size_t count)
{
    enum { TRIES = 3, PAUSE_US = 200 };
    UnwindChunk chunk;
    memset(&chunk, 0xff, sizeof chunk);
    for (size_t i = 0; i < count; i++) {
        chunk.offsets[i] = rows[i].offset;
        chunk.values[i] = (uint16_t)rows[i].rule;
    }
    /* The kernel refills the pool for such maps in the background, and a burst can outrun that. */
    uint64_t key = CHUNK_KEY(loaded->place.table, loaded->chunks);
    for (int tries = 1; bpf_map_update_elem(store->maps.chunks, &key, &chunk, BPF_ANY) != 0; tries++) {
        if (errno != ENOMEM || tries == TRIES)
            return false;
        g_usleep(PAUSE_US);
    }
    loaded->place.root = loaded->chunks++;
    store->chunks++;
    return true;
}

/* Loads the leaves, then each level above, whose rows overwrite those already loaded. */
static bool put_tree(UnwindStore *store, LoadedTable *loaded, UnwindRow *rows, size_t count)
{
    if (store->chunks + count / (CHUNK_ROWS - 1) + TABLE_MAX_LEVELS > MAX_CHUNKS)
        return false;
    do {
        size_t made = 0;
        for (size_t first = 0; first < count; first += CHUNK_ROWS) {
            if (!put_chunk(store, loaded, rows + first, MIN(CHUNK_ROWS, count - first)))
                return false;
            rows[made++] = (UnwindRow){rows[first].offset, loaded->place.root};
        }
        count = made;
        loaded->place.levels++;
    } while (count > 1);
    return true;
}

static void unload(UnwindStore *store, LoadedTable *loaded)
{
    for (unsigned i = 0; i < loaded->chunks; i++)
        bpf_map_delete_elem(store->maps.chunks, &(uint64_t){CHUNK_KEY(loaded->place.table, i)});
    store->chunks -= loaded->chunks;
    g_hash_table_remove(store->tables, &loaded->id);
}

static LoadedTable *load(UnwindStore *store, const CodeFile *file)
{
    g_autoptr(UnwindTable) table = unwind_table_compile(code_file_fd(file), code_file_image(file));
    g_autofree uint16_t *numbers = g_new0(uint16_t, table->rules->len);
    for (guint i = 0; i < table->rules->len; i++)
        numbers[i] = number_rule(store, &g_array_index(table->rules, UnwindRule, i));
    UnwindRow *rows = (UnwindRow *)table->rows->data;
    for (guint i = 0; i < table->rows->len; i++)
        rows[i].rule = numbers[rows[i].rule];

    LoadedTable *loaded = g_new0(LoadedTable, 1);
    loaded->id = *code_file_id(file);
    loaded->place.table = ++store->tables_made;
    g_hash_table_insert(store->tables, &loaded->id, loaded);
    if (put_tree(store, loaded, rows, table->rows->len))
        return loaded;
    log_message("no room for the unwind table of %s, so stacks end there", code_file_path(file));
    unload(store, loaded);
    return NULL;
}

void unwind_store_add(UnwindStore *store, uint32_t number, const CodeFile *file)
{
    UnwindFile place = {0};
    if (code_file_was_missed(file))
        return;
    if (!code_file_problem(file)) {
        LoadedTable *loaded = g_hash_table_lookup(store->tables, code_file_id(file));
        if (!loaded)
            loaded = load(store, file);
        if (!loaded)
            return;
        loaded->users++;
        g_hash_table_insert(store->files, GUINT_TO_POINTER(number), loaded);
        place = loaded->place;
        place.bias = code_file_bias(file);
    }
    bpf_map_update_elem(store->maps.files, &number, &place, BPF_ANY);
}

void unwind_store_remove(UnwindStore *store, uint32_t number)
{
    bpf_map_delete_elem(store->maps.files, &number);
    LoadedTable *loaded = g_hash_table_lookup(store->files, GUINT_TO_POINTER(number));
    g_hash_table_remove(store->files, GUINT_TO_POINTER(number));
    if (loaded && --loaded->users == 0)
        unload(store, loaded);
}
