/* A pprof file for `go build -pgo`. Go reads nothing from it but weighted calls: the caller, how many lines into the
 * caller the call is, and the callee. So each sample here is one call, as a stack of two frames. As in Go's own
 * profiles, it weighs the time in the callee's own code: that gains more than weighing how often it is made. */
#include <pprof.pb-c.h>

#include "pgo/name_table.h"
#include "pgo/writers.h"
#include "wire/frame.h"

/* Only differences of lines matter to Go, so code that moved within its file leaves the profile as it was. */
enum { START_LINE = 1 };

/* The strings that come before the functions' names. */
enum { TEXT_NONE, TEXT_SAMPLES, TEXT_COUNT, FIXED_TEXTS };

typedef struct {
    const Profile *profile;
    Arena *arena;
    const NameTable *names;
    GPtrArray *samples, *locations;
} Writer;

/* The first locations are the functions' own entries, with the functions' ids. */
static uint64_t function_id(const Writer *writer, const char *name)
{
    return name_table_number(writer->names, name) + 1;
}

static uint64_t add_location(Writer *writer, uint64_t function, uint32_t offset)
{
    Pprof__Location *location = arena_message(writer->arena, &pprof__location__descriptor);
    g_ptr_array_add(writer->locations, location);
    location->id = writer->locations->len;
    location->n_line = 1;
    location->line = arena_array(writer->arena, 1, sizeof(void *));
    location->line[0] = arena_message(writer->arena, &pprof__line__descriptor);
    location->line[0]->function_id = function;
    location->line[0]->line = START_LINE + offset;
    return location->id;
}

static void add_call(Writer *writer, const ProfileScope *caller, Location at, const char *callee, uint64_t weight)
{
    if (!weight)
        return;
    Pprof__Sample *sample = arena_message(writer->arena, &pprof__sample__descriptor);
    g_ptr_array_add(writer->samples, sample);
    sample->n_location_id = 2;
    sample->location_id = arena_array(writer->arena, 2, sizeof(uint64_t));
    sample->location_id[0] = function_id(writer, callee);
    sample->location_id[1] = add_location(writer, function_id(writer, caller->function), at.offset);
    sample->n_value = 1;
    sample->value = arena_array(writer->arena, 1, sizeof(int64_t));
    sample->value[0] = (int64_t)weight;
}

/* A call's share of the time in its callee's own code. */
static uint64_t time_of_call(const Writer *writer, const ProfileCall *call)
{
    const ProfileScope *callee = g_tree_lookup(writer->profile->functions, call->callee);
    return callee ? saturating_scale(scope_own_total(callee),
                                     (double)call->count / (double)MAX(MAX(callee->head, call->count), 1))
                  : 0;
}

/* Inlined calls count too, or the next build would not inline them. */
static void add_calls(const ProfileScope *scope, void *writer)
{
    EACH_ITEM (const ProfileCall, call, scope->calls)
        add_call(writer, scope, call->at, call->callee, time_of_call(writer, call));
    EACH_INLINED (child, scope)
        add_call(writer, scope, child->at, child->function, scope_own_total(child));
}

static void add_functions(Writer *writer, Pprof__Profile *message)
{
    const GPtrArray *names = writer->names->names;
    message->n_string_table = FIXED_TEXTS + names->len;
    message->string_table = arena_array(writer->arena, message->n_string_table, sizeof(char *));
    message->string_table[TEXT_NONE] = "";
    message->string_table[TEXT_SAMPLES] = "samples";
    message->string_table[TEXT_COUNT] = "count";
    message->n_function = names->len;
    message->function = arena_array(writer->arena, names->len, sizeof(void *));
    for (guint i = 0; i < names->len; i++) {
        Pprof__Function *function = message->function[i] = arena_message(writer->arena, &pprof__function__descriptor);
        function->id = add_location(writer, i + 1, 0);
        function->name = FIXED_TEXTS + i;
        function->start_line = START_LINE;
        message->string_table[function->name] = names->pdata[i];
    }
}

GBytes *write_go(const Profile *profile, G_GNUC_UNUSED unsigned variant)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(NameTable) names = name_table_new(profile, false);
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    g_autoptr(GPtrArray) locations = g_ptr_array_new();
    Writer writer = {profile, arena, names, samples, locations};
    Pprof__Profile message = PPROF__PROFILE__INIT;
    add_functions(&writer, &message);
    profile_each_scope(profile, add_calls, &writer);

    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT, *types = &type;
    type.type = TEXT_SAMPLES;
    type.unit = TEXT_COUNT;
    message.n_sample_type = 1;
    message.sample_type = &types;
    message.n_sample = samples->len;
    message.sample = (Pprof__Sample **)samples->pdata;
    message.n_location = locations->len;
    message.location = (Pprof__Location **)locations->pdata;
    uint8_t *bytes = g_malloc(pprof__profile__get_packed_size(&message));
    return g_bytes_new_take(bytes, pprof__profile__pack(&message, bytes));
}
