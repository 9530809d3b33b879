/* pprof's format, gzipped. A group becomes a tag. In a difference the base's samples are negative and tagged, as
 * `pprof -diff_base` makes them, so that pprof gives percentages of the base. */
#include <pprof.pb-c.h>

#include "service/gzip.h"
#include "service/stacks/named.h"
#include "wire/frame.h"

enum { GZIP_LEVEL = 1, NS_PER_S = 1000000000 };

typedef struct {
    const NamedStacks *stacks;
    Arena *arena;
    GPtrArray *strings, *mappings, *functions, *locations, *samples;
    GHashTable *string_numbers, *mapping_ids, *function_ids; /* the last two are keyed by a pair of strings */
    uint64_t *location_ids;                                  /* by place; 0 until it is used */
} Writer;

static int64_t string_number(Writer *writer, const char *text)
{
    gpointer number;
    if (!g_hash_table_lookup_extended(writer->string_numbers, text, NULL, &number)) {
        number = GUINT_TO_POINTER(writer->strings->len);
        g_hash_table_insert(writer->string_numbers, (char *)text, number);
        g_ptr_array_add(writer->strings, (char *)text);
    }
    return GPOINTER_TO_UINT(number);
}

static guint hash_pair(gconstpointer pair)
{
    return (guint)(GPOINTER_TO_SIZE(pair) >> 32) * 31 + (guint)GPOINTER_TO_SIZE(pair);
}

/* The message in list for a pair of strings. A new one has yet to be given its id, which is the list's length. */
static void *message_for(Writer *writer, GHashTable *known, GPtrArray *list, const ProtobufCMessageDescriptor *type,
                         int64_t first, int64_t second)
{
    gpointer key = GSIZE_TO_POINTER((uint64_t)first << 32 | (uint64_t)second);
    void *message = g_hash_table_lookup(known, key);
    if (!message) {
        message = arena_message(writer->arena, type);
        g_hash_table_insert(known, key, message);
        g_ptr_array_add(list, message);
    }
    return message;
}

static uint64_t function_id(Writer *writer, const PlaceLine *line)
{
    int64_t name = string_number(writer, line->function), file = string_number(writer, line->file);
    Pprof__Function *function =
        message_for(writer, writer->function_ids, writer->functions, &pprof__function__descriptor, name, file);
    if (!function->id) {
        function->id = writer->functions->len;
        function->name = name;
        function->filename = file;
        function->start_line = line->start_line;
    }
    return function->id;
}

/* Addresses are ELF addresses, so each binary is mapped whole, from 0. pprof is told to look for no names itself. */
static uint64_t mapping_id(Writer *writer, const Place *place)
{
    int64_t path = string_number(writer, place->path), build_id = string_number(writer, place->build_id);
    Pprof__Mapping *mapping =
        message_for(writer, writer->mapping_ids, writer->mappings, &pprof__mapping__descriptor, path, build_id);
    if (!mapping->id) {
        mapping->id = writer->mappings->len;
        mapping->memory_limit = UINT64_MAX;
        mapping->filename = path;
        mapping->build_id = build_id;
        mapping->has_functions = mapping->has_filenames = mapping->has_line_numbers = mapping->has_inline_frames = true;
    }
    return mapping->id;
}

static uint64_t location_id(Writer *writer, uint32_t place_number)
{
    if (writer->location_ids[place_number])
        return writer->location_ids[place_number];
    const Place *place = &writer->stacks->places[place_number];
    Pprof__Location *location = arena_message(writer->arena, &pprof__location__descriptor);
    g_ptr_array_add(writer->locations, location);
    location->mapping_id = mapping_id(writer, place);
    location->address = place->address;
    location->n_line = place->line_count;
    location->line = arena_array(writer->arena, place->line_count, sizeof(void *));
    for (uint32_t i = 0; i < place->line_count; i++) {
        location->line[i] = arena_message(writer->arena, &pprof__line__descriptor);
        location->line[i]->function_id = function_id(writer, &place->lines[i]);
        location->line[i]->line = place->lines[i].line;
    }
    return writer->location_ids[place_number] = location->id = writer->locations->len;
}

static void add_tag(Writer *writer, Pprof__Sample *sample, const char *key, const char *value)
{
    Pprof__Label *label = sample->label[sample->n_label++] = arena_message(writer->arena, &pprof__label__descriptor);
    label->key = string_number(writer, key);
    label->str = string_number(writer, value);
}

/* Returns its depth. */
static size_t add_sample(Writer *writer, uint32_t leaf, Side side)
{
    const Tree *tree = writer->stacks->tree;
    Pprof__Sample *sample = arena_message(writer->arena, &pprof__sample__descriptor);
    g_ptr_array_add(writer->samples, sample);
    sample->n_value = 1;
    sample->value = arena_array(writer->arena, 1, sizeof(int64_t));
    sample->value[0] = (int64_t)tree_node(tree, leaf)->weight[side] * (side == SIDE_BASE ? -1 : 1);
    sample->label = arena_array(writer->arena, 2, sizeof(void *));
    if (side == SIDE_BASE)
        add_tag(writer, sample, "pprof::base", "true");

    size_t depth = 0;
    for (uint32_t node = leaf; node != TREE_ROOT; node = tree_node(tree, node)->parent)
        depth++;
    sample->location_id = arena_array(writer->arena, depth, sizeof(uint64_t));
    for (uint32_t node = leaf; node != TREE_ROOT; node = tree_node(tree, node)->parent) {
        const Place *place = &writer->stacks->places[tree_node(tree, node)->label];
        if (place->kind == PLACE_GROUP && tree_node(tree, node)->parent == TREE_ROOT)
            add_tag(writer, sample, writer->stacks->group_key, place->lines[0].function);
        else
            sample->location_id[sample->n_location_id++] = location_id(writer, tree_node(tree, node)->label);
    }
    return depth;
}

static GBytes *pack_and_gzip(const Pprof__Profile *message)
{
    g_autofree uint8_t *packed = g_malloc(pprof__profile__get_packed_size(message));
    size_t size = pprof__profile__pack(message, packed);
    return gzip_compress(packed, size, GZIP_LEVEL);
}

static GBytes *finish(Writer *writer)
{
    const NamedStacks *stacks = writer->stacks;
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT, *types = &type;
    type.type = string_number(writer, stacks->event);
    type.unit = string_number(writer, stacks->is_time ? "nanoseconds" : "count");
    Pprof__Profile message = PPROF__PROFILE__INIT;
    message.n_sample_type = 1;
    message.sample_type = &types;
    message.time_nanos = stacks->start_s * NS_PER_S;
    message.duration_nanos = (stacks->end_s - stacks->start_s) * NS_PER_S;
    message.n_sample = writer->samples->len;
    message.sample = (Pprof__Sample **)writer->samples->pdata;
    message.n_mapping = writer->mappings->len;
    message.mapping = (Pprof__Mapping **)writer->mappings->pdata;
    message.n_location = writer->locations->len;
    message.location = (Pprof__Location **)writer->locations->pdata;
    message.n_function = writer->functions->len;
    message.function = (Pprof__Function **)writer->functions->pdata;
    message.n_string_table = writer->strings->len;
    message.string_table = (char **)writer->strings->pdata;
    return pack_and_gzip(&message);
}

GBytes *write_pprof(const NamedStacks *stacks)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) strings = g_ptr_array_new(), mappings = g_ptr_array_new(), functions = g_ptr_array_new();
    g_autoptr(GPtrArray) locations = g_ptr_array_new(), samples = g_ptr_array_new();
    g_autoptr(GHashTable) string_numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) mapping_ids = g_hash_table_new(hash_pair, NULL);
    g_autoptr(GHashTable) function_ids = g_hash_table_new(hash_pair, NULL);
    Writer writer = {stacks,
                     arena,
                     strings,
                     mappings,
                     functions,
                     locations,
                     samples,
                     string_numbers,
                     mapping_ids,
                     function_ids,
                     arena_array(arena, stacks->place_count, sizeof(uint64_t))};
    string_number(&writer, "");
    size_t frames = 0;
    for (uint32_t node = TREE_ROOT + 1; node < stacks->tree->nodes->len; node++) {
        for (Side side = 0; side < SIDES; side++)
            if (tree_node(stacks->tree, node)->weight[side])
                frames += add_sample(&writer, node, side);
        if (frames * sizeof(uint64_t) > STACKS_MAX_OUTPUT_BYTES)
            return NULL;
    }
    return finish(&writer);
}
