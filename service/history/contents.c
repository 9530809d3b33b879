#include "service/history/contents.h"

#include <stored.pb-c.h>
#include <string.h>

#include "service/history/stored_stacks.h"
#include "service/stacks/events.h"
#include "wire/frame.h"

enum { STORED_VERSION = 1, MAX_STORED_BYTES = 1 << 30 };

#define TABLE_FOR_EACH(table, key, value)                                                                              \
    GHashTableIter key##_iter;                                                                                         \
    g_hash_table_iter_init(&key##_iter, table);                                                                        \
    for (gpointer key, value; g_hash_table_iter_next(&key##_iter, &key, &value);) /* NOLINT */

Contents *contents_new(void)
{
    Contents *contents = g_new(Contents, 1);
    contents->builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)sum_free);
    contents->events = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)stack_sum_free);
    return contents;
}

void contents_free(Contents *contents)
{
    if (!contents)
        return;
    g_hash_table_unref(contents->builds);
    g_hash_table_unref(contents->events);
    g_free(contents);
}

Sum *contents_sum(Contents *contents, const char *build_id)
{
    if (!g_hash_table_contains(contents->builds, build_id))
        g_hash_table_insert(contents->builds, g_strdup(build_id), sum_new());
    return g_hash_table_lookup(contents->builds, build_id);
}

StackSum *contents_stacks(Contents *contents, const char *event)
{
    if (!g_hash_table_contains(contents->events, event))
        g_hash_table_insert(contents->events, g_strdup(event), stack_sum_new());
    return g_hash_table_lookup(contents->events, event);
}

/* NULL if there is none. */
static void *take(GHashTable *table, const char *key)
{
    gpointer own_key = NULL, value = NULL;
    g_hash_table_steal_extended(table, key, &own_key, &value);
    g_free(own_key);
    return value;
}

Sum *contents_take_sum(Contents *contents, const char *build_id)
{
    Sum *sum = take(contents->builds, build_id);
    return sum ? sum : sum_new();
}

StackSum *contents_take_stacks(Contents *contents, const char *event)
{
    StackSum *sum = take(contents->events, event);
    return sum ? sum : stack_sum_new();
}

static bool wants_build(const Wanted *wanted, const char *build_id)
{
    return wanted->build_id ? strcmp(wanted->build_id, build_id) == 0 : !wanted->event;
}

static bool wants_event(const Wanted *wanted, const char *event)
{
    return wanted->event ? strcmp(wanted->event, event) == 0 : !wanted->build_id;
}

bool contents_add_batch(Contents *contents, GBytes *bytes, const Wanted *wanted)
{
    g_autoptr(Batch) batch = batch_decode_as_trees(bytes, NULL);
    if (!batch)
        return false;
    for (guint i = 0; i < batch->binaries->len; i++) {
        const BatchBinary *binary = batch->binaries->pdata[i];
        BuildIdHex id = build_id_hex(&binary->id);
        if (wants_build(wanted, id.text))
            sum_add_binary(contents_sum(contents, id.text), batch->host, binary);
    }
    g_autoptr(json_t) events = events_of_stacks(batch->stacks);
    for (void *at = json_object_iter(events); at; at = json_object_iter_next(events, at)) {
        const char *event = json_object_iter_key(at);
        if (wants_event(wanted, event))
            stack_sum_add_batch(contents_stacks(contents, event), batch, event, &wanted->stacks);
    }
    return true;
}

static bool add_stored_sum(Contents *contents, const Stored__Sum *message)
{
    if (message->n_host_weight != message->n_host || message->n_host_samples != message->n_host)
        return false;
    g_autoptr(GBytes) encoded = g_bytes_new_static(message->counts.data, message->counts.len);
    Counts *counts = counts_decode(encoded, NULL);
    if (!counts)
        return false;
    Sum *stored = sum_new(), *sum = contents_sum(contents, message->build_id);
    counts_free(stored->counts);
    *stored = (Sum){counts, message->samples, message->traced, message->unreadable, .hosts = stored->hosts};
    sum_absorb(sum, stored, 1);
    for (size_t i = 0; i < message->n_host; i++)
        sum_add_host(sum->hosts, message->host[i], (HostShare){message->host_weight[i], message->host_samples[i]});
    return true;
}

bool contents_add_stored(Contents *contents, GBytes *bytes, const Wanted *wanted, char **stamp)
{
    g_autoptr(Arena) arena = arena_new();
    const Stored__Contents *message = frame_unpack(bytes, &stored__contents__descriptor, MAX_STORED_BYTES, arena, NULL);
    if (!message || message->version != STORED_VERSION)
        return false;
    for (size_t i = 0; i < message->n_builds; i++)
        if (wants_build(wanted, message->builds[i]->build_id) && !add_stored_sum(contents, message->builds[i]))
            return false;
    for (size_t i = 0; i < message->n_events; i++) {
        const Stored__Event *event = message->events[i];
        g_autoptr(GBytes) stacks = g_bytes_new_static(event->stacks.data, event->stacks.len);
        if (wants_event(wanted, event->name) &&
            !stored_stacks_add(contents_stacks(contents, event->name), stacks, &wanted->stacks))
            return false;
    }
    if (stamp)
        *stamp = g_strdup(message->stamp);
    return true;
}

void contents_absorb(Contents *contents, Contents *other)
{
    TABLE_FOR_EACH(other->builds, build_id, sum)
    {
        g_hash_table_iter_steal(&build_id_iter);
        sum_absorb(contents_sum(contents, build_id), sum, 1);
        g_free(build_id);
    }
    TABLE_FOR_EACH(other->events, event, stacks)
    {
        g_hash_table_iter_steal(&event_iter);
        stack_sum_absorb(contents_stacks(contents, event), SIDE_SELECTED, stacks);
        g_free(event);
    }
    contents_free(other);
}

void contents_prune(Contents *contents, uint32_t most_nodes)
{
    TABLE_FOR_EACH(contents->events, event, stacks)
    {
        stack_sum_prune(stacks, most_nodes);
    }
}

/* Takes bytes, and keeps their data in the arena. */
static ProtobufCBinaryData field_of(GBytes *bytes, Arena *arena)
{
    ProtobufCBinaryData field;
    field.data = g_bytes_unref_to_data(bytes, &field.len);
    g_ptr_array_add(arena, field.data);
    return field;
}

static Stored__Sum *sum_to_message(char *build_id, const Sum *sum, Arena *arena)
{
    Stored__Sum *message = arena_message(arena, &stored__sum__descriptor);
    message->build_id = build_id;
    message->samples = sum->samples;
    message->traced = sum->traced;
    message->unreadable = sum->unreadable;
    message->counts = field_of(counts_encode(sum->counts), arena);
    guint hosts = g_hash_table_size(sum->hosts);
    COLUMN(message, host, hosts), COLUMN(message, host_weight, hosts), COLUMN(message, host_samples, hosts);
    TABLE_FOR_EACH(sum->hosts, host, share)
    {
        APPEND(message, host, host);
        APPEND(message, host_weight, ((const HostShare *)share)->weight);
        APPEND(message, host_samples, ((const HostShare *)share)->samples);
    }
    return message;
}

GBytes *contents_encode(const Contents *contents, const char *stamp)
{
    g_autoptr(Arena) arena = arena_new();
    Stored__Contents *message = arena_message(arena, &stored__contents__descriptor);
    message->version = STORED_VERSION;
    message->stamp = (char *)stamp;
    COLUMN(message, builds, g_hash_table_size(contents->builds));
    TABLE_FOR_EACH(contents->builds, build_id, sum)
    {
        APPEND(message, builds, sum_to_message(build_id, sum, arena));
    }
    COLUMN(message, events, g_hash_table_size(contents->events));
    TABLE_FOR_EACH(contents->events, name, stacks)
    {
        Stored__Event *event = APPEND(message, events, arena_message(arena, &stored__event__descriptor));
        event->name = name;
        event->stacks = field_of(stored_stacks_encode(stacks), arena);
    }
    return frame_pack(&message->base);
}
