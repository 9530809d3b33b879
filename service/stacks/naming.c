#include "service/stacks/naming.h"

#include <string.h>

#include "service/debug_store.h"
#include "service/fetch.h"
#include "service/hosts/uploads.h"
#include "wire/frame.h"

void naming_free(Naming *naming)
{
    if (!naming)
        return;
    g_free(naming->places);
    g_string_chunk_free(naming->text);
    g_ptr_array_unref(naming->lines);
    g_free(naming);
}

/* A copy that outlives the index, whose text need not be UTF-8. */
static const char *keep(Naming *naming, const char *text)
{
    g_autofree char *repaired = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(naming->text, repaired ? repaired : text);
}

static PlaceLine *add_lines(Naming *naming, Place *place, size_t count)
{
    PlaceLine *lines = arena_array(naming->lines, count, sizeof *lines);
    place->lines = lines;
    place->line_count = count;
    return lines;
}

/* index may be NULL. */
static Place name_address(Naming *naming, const StackModule *module, const char *build_id, const SymIndex *index,
                          uint64_t address)
{
    SymFrame frames[SYM_MAX_FRAMES];
    size_t count = index ? sym_index_lookup(index, address, frames, NULL) : 0;
    Place place = {count ? PLACE_USER : PLACE_UNNAMED, module->path, build_id, .address = address};
    PlaceLine *lines = add_lines(naming, &place, MAX(count, 1));
    for (size_t i = 0; i < place.line_count; i++) {
        lines[i] = count ? (PlaceLine){keep(naming, sym_index_demangled(index, frames[i].name_number)),
                                       keep(naming, frames[i].file), frames[i].line, frames[i].start_line}
                         : (PlaceLine){"", .file = ""};
        if (!*lines[i].function) {
            const char *slash = strrchr(module->path, '/'), *file = slash ? slash + 1 : module->path;
            g_autofree char *text = g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", *file ? file : build_id, address);
            lines[i].function = keep(naming, text);
        }
    }
    return place;
}

static bool fetch_within(Service *service, const GArray *modules, int scope, unsigned patience_s, GError **error)
{
    const int64_t began_us = g_get_monotonic_time();
    for (guint i = 0; i < modules->len; i++) {
        int64_t left_s = patience_s - (g_get_monotonic_time() - began_us) / G_USEC_PER_SEC;
        if (!fetch_if_absent(service, build_id_hex(&g_array_index(modules, StackModule, i).id).text, scope,
                             (unsigned)MAX(left_s, 0), error))
            return false;
    }
    return true;
}

/* All are asked for before any is waited for. */
static bool fetch_missing(Service *service, const GArray *modules, int scope, unsigned patience_s, GError **error)
{
    return fetch_within(service, modules, scope, 0, error) &&
           (!patience_s || fetch_within(service, modules, scope, patience_s, error));
}

static bool open_index(Service *service, const char *build_id, int scope, HeldIndex **held, GError **error)
{
    return debug_store_open(service, build_id, scope, held, error) &&
           (*held || host_uploads_open(service, build_id, scope, held, error));
}

/* A file's name with its folder's, which stays the same wherever a release is installed. */
static const char *short_path(const char *path)
{
    const char *last = strrchr(path, '/'), *before = last ? memrchr(path, '/', last - path) : NULL;
    return before ? before + 1 : path;
}

/* A runtime stands in for a binary. Functions are told apart by name, and a script's are unique only in their file. */
static Place name_in_runtime(Naming *naming, const StackFrame *frame)
{
    SourcePlace source = source_place_of(frame->name);
    const char *runtime = frame_kind_runtime(frame->kind);
    g_autofree char *path = g_strdup_printf("[%s]", runtime), *file = g_strndup(source.file, source.file_length);
    g_autoptr(GString) function =
        source.function_length ? g_string_new_len(source.function, (gssize)source.function_length) : g_string_new(path);
    Place place = {strcmp(function->str, path) == 0 ? PLACE_UNNAMED : PLACE_USER, keep(naming, path), .build_id = "",
                   .runtime = runtime};
    if (*file && (frame->kind == FRAME_PYTHON || frame->kind == FRAME_JAVASCRIPT))
        g_string_append_printf(function, " (%s)", short_path(file));
    *add_lines(naming, &place, 1) = (PlaceLine){keep(naming, function->str), keep(naming, file), .line = source.line};
    return place;
}

/* For each module, a GArray of the numbers of its frames. Names the other frames. */
static GPtrArray *sort_frames(Naming *naming, const Stacks *stacks)
{
    GPtrArray *by_module = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < stacks->modules->len; i++)
        g_ptr_array_add(by_module, g_array_new(FALSE, FALSE, sizeof(uint32_t)));
    for (uint32_t i = 0; i < stacks->frames->len; i++) {
        const StackFrame *frame = stacks->frames->pdata[i];
        if (!frame->name) {
            g_array_append_val(by_module->pdata[frame->module], i);
            continue;
        }
        if (frame_kind_runtime(frame->kind)) {
            naming->places[i] = name_in_runtime(naming, frame);
            continue;
        }
        bool is_kernel = frame->kind == FRAME_KERNEL;
        naming->places[i] = (Place){is_kernel               ? PLACE_KERNEL
                                    : frame->name[0] == '[' ? PLACE_UNNAMED
                                                            : PLACE_USER,
                                    is_kernel ? "[kernel]" : "", .build_id = ""};
        *add_lines(naming, &naming->places[i], 1) = (PlaceLine){*frame->name ? frame->name : "[unknown]", .file = ""};
    }
    return by_module;
}

static void weigh_unnamed(Naming *naming, const StackSum *sum)
{
    /* For each node, one more than the module of its innermost native frame, if that has no name. */
    g_autofree uint32_t *blamed = g_new0(uint32_t, sum->tree.nodes->len);
    g_autofree double *weights = g_new0(double, sum->frames->modules->len + 1);
    double total = 0, most = 0;
    for (uint32_t i = TREE_ROOT + 1; i < sum->tree.nodes->len; i++) {
        const TreeNode *node = tree_node(&sum->tree, i);
        const StackFrame *frame = sum->frames->frames->pdata[node->label];
        bool is_unnamed = naming->places[node->label].kind == PLACE_UNNAMED;
        blamed[i] = frame->name ? blamed[node->parent] : is_unnamed ? frame->module + 1 : 0;
        weights[blamed[i]] += (double)node->weight[SIDE_SELECTED];
        total += (double)node->weight[SIDE_SELECTED];
    }
    for (guint module = 0; module < sum->frames->modules->len; module++) {
        if (weights[module + 1] > most) {
            most = weights[module + 1];
            naming->most_unnamed = &g_array_index(sum->frames->modules, StackModule, module);
            naming->unnamed_share = most / total;
        }
    }
}

Naming *naming_new(Service *service, const StackSum *sum, int scope, bool is_grouped, unsigned patience_s,
                   GError **error)
{
    const Stacks *stacks = sum->frames;
    g_autoptr(Naming) naming = g_new(Naming, 1);
    *naming = (Naming){g_new0(Place, stacks->frames->len), .text = g_string_chunk_new(1 << 16), .lines = arena_new()};
    g_autoptr(GPtrArray) by_module = sort_frames(naming, stacks);
    if (!fetch_missing(service, stacks->modules, scope, patience_s, error))
        return NULL;
    for (guint i = 0; i < stacks->modules->len; i++) {
        const StackModule *module = &g_array_index(stacks->modules, StackModule, i);
        const char *build_id = keep(naming, build_id_hex(&module->id).text);
        const GArray *frames = by_module->pdata[i];
        g_autoptr(HeldIndex) held = NULL;
        if (!open_index(service, build_id, scope, &held, error))
            return NULL;
        for (guint j = 0; j < frames->len; j++) {
            uint32_t number = g_array_index(frames, uint32_t, j);
            const StackFrame *frame = stacks->frames->pdata[number];
            naming->places[number] = name_address(naming, module, build_id, held ? held->index : NULL, frame->address);
        }
    }
    weigh_unnamed(naming, sum);
    for (uint32_t i = TREE_ROOT + 1; is_grouped && i < sum->tree.nodes->len; i++)
        if (tree_node(&sum->tree, i)->parent == TREE_ROOT)
            naming->places[tree_node(&sum->tree, i)->label].kind = PLACE_GROUP;
    return g_steal_pointer(&naming);
}
