/* Counts by pseudo-probe (clang's -fpseudo-probe-for-profiling). A probe marks one block or call of the original
 * control-flow graph, so the counts of its copies add up. The sections are laid out as LLVM's MCPseudoProbe.h says:
 * .pseudo_probe_desc names each function, and .pseudo_probe has a tree of inlined functions for each symbol. */
#include "pgo/merged_calls.h"

enum {
    PROBE_KIND_MASK = 0x0f, /* 0 for a block, else a call */
    PROBE_SENTINEL = 0x20,  /* not a probe: it names the symbol that the following addresses count from */
    PROBE_HAS_DISCRIMINATOR = 0x40,
    PROBE_ADDRESS_IS_DELTA = 0x80,
    PROBE_ENTRY = 1, /* the number of a function's first block */
};

/* Each starts with its key, for g_int64_hash. A GUID is the first 8 bytes of a name's MD5. */
typedef struct {
    uint64_t guid, checksum;
    const char *name; /* not terminated */
    uint64_t name_length;
} Descriptor;

typedef struct {
    uint64_t guid, address;
    bool is_cold_part;
} SymbolStart;

/* A function in the tree being read, and those that it is inlined in. */
typedef struct Node {
    struct Node *parent;
    uint64_t guid, call_number;
    size_t depth;
    ProfileScope *scope; /* NULL until one of its probes is wanted */
    uint32_t first_call; /* the least number of a call so far, or 0 */
} Node;

typedef struct {
    Builder *builder;
    Cursor probes;
    GHashTable *descriptors, *starts, *call_probes;
    GArray *placed;         /* PlacedProbe */
    uint64_t address;       /* of the last probe */
    bool address_known;     /* false while in a symbol that did not run */
    bool addresses_chained; /* clang 15 and older count from the last probe, not from the symbol */
    bool has_cold_parts, cold_part_named;
    bool calls_interleaved; /* older releases number all blocks before any call */
} Reader;

static GHashTable *keyed_set_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static void keyed_set_add(GHashTable *set, const void *entry, size_t size)
{
    if (!g_hash_table_contains(set, entry))
        g_hash_table_add(set, g_memdup2(entry, size));
}

static uint64_t guid_of(const char *name)
{
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    uint64_t digest[2];
    gsize size = sizeof digest;
    g_checksum_update(md5, (const guchar *)name, -1);
    g_checksum_get_digest(md5, (guint8 *)digest, &size);
    return GUINT64_FROM_LE(digest[0]);
}

static bool read_descriptors(GHashTable *descriptors, Cursor section, GError **error)
{
    while (!cursor_at_end(&section)) {
        Descriptor descriptor = {0};
        if (!cursor_u64(&section, &descriptor.guid, error) || !cursor_u64(&section, &descriptor.checksum, error) ||
            !cursor_uleb128(&section, &descriptor.name_length, error) ||
            !cursor_take(&section, descriptor.name_length, (const uint8_t **)&descriptor.name, error))
            return false;
        keyed_set_add(descriptors, &descriptor, sizeof descriptor);
    }
    return true;
}

static void find_starts(Reader *reader)
{
    EACH_ITEM (const CoveredPiece, covered, reader->builder->coverage->pieces) {
        const SymPiece *piece = &covered->piece;
        const char *name = *piece->symbol || !piece->is_entry ? piece->symbol : piece->function;
        SymbolStart start = {guid_of(name), piece->begin, g_str_has_suffix(name, ".cold")};
        keyed_set_add(reader->starts, &start, sizeof start);
        reader->has_cold_parts |= start.is_cold_part;
    }
}

static void enter_symbol(Reader *reader, uint64_t guid)
{
    const SymbolStart *start = g_hash_table_lookup(reader->starts, &guid);
    reader->address_known = start;
    reader->cold_part_named |= start && start->is_cold_part;
    reader->address = start ? start->address : 0;
}

/* NULL if the node or one around it has no descriptor. */
static ProfileScope *scope_of(Reader *reader, Node *node)
{
    if (node->scope)
        return node->scope;
    const Descriptor *descriptor = g_hash_table_lookup(reader->descriptors, &node->guid);
    ProfileScope *outer = descriptor && node->parent ? scope_of(reader, node->parent) : NULL;
    if (!descriptor || (node->parent && !outer))
        return NULL;
    g_autofree char *text = g_strdelimit(g_strndup(descriptor->name, descriptor->name_length), "\r\n", '?');
    Profile *profile = reader->builder->profile;
    const char *name = profile_intern(profile, *text ? text : "?");
    Location call = {.offset = node->call_number & OFFSET_MASK};
    node->scope = outer ? scope_inlined(outer, call, name) : profile_function(profile, name);
    node->scope->checksum = descriptor->checksum;
    return node->scope;
}

static void count_probe(Reader *reader, Node *node, Location at, bool is_call)
{
    const Coverage *coverage = reader->builder->coverage;
    if (!coverage_piece_at(coverage, reader->address) || !scope_of(reader, node))
        return;
    uint64_t count = coverage_sum(coverage, reader->address, reader->address + 1).peak;
    ProfileLine *line = scope_line(node->scope, at);
    line->count = saturating_add(line->count, count);
    if (at.offset == PROBE_ENTRY && !node->parent)
        node->scope->head = saturating_add(node->scope->head, count);
    for (Node *outer = node; outer; outer = outer->parent)
        outer->scope->total = saturating_add(outer->scope->total, count);
    PlacedProbe probe = {reader->address, node->scope, at.offset};
    g_array_append_val(reader->placed, probe);
    if (is_call) {
        keyed_set_add(reader->call_probes, &probe, sizeof probe);
        node->first_call = node->first_call ? MIN(node->first_call, at.offset) : at.offset;
    } else if (node->first_call && at.offset > node->first_call) {
        reader->calls_interleaved = true;
    }
}

static bool read_probe(Reader *reader, Node *node, GError **error)
{
    Cursor *cur = &reader->probes;
    uint64_t number = 0, address = 0, discriminator = 0;
    uint8_t flags = 0;
    if (!cursor_uleb128(cur, &number, error) || !cursor_u8(cur, &flags, error) ||
        !(flags & PROBE_ADDRESS_IS_DELTA ? cursor_sleb128(cur, (int64_t *)&address, error)
                                         : cursor_u64(cur, &address, error)) ||
        ((flags & PROBE_HAS_DISCRIMINATOR) && !cursor_uleb128(cur, &discriminator, error)))
        return false;

    if (flags & PROBE_SENTINEL) {
        enter_symbol(reader, address);
        return true;
    }
    if (flags & PROBE_ADDRESS_IS_DELTA) {
        reader->address += address;
    } else {
        reader->address = address;
        reader->address_known = reader->addresses_chained = true;
    }
    if (reader->address_known)
        count_probe(reader, node, (Location){number & OFFSET_MASK, (uint32_t)discriminator}, flags & PROBE_KIND_MASK);
    return true;
}

static bool read_node(Reader *reader, Node *parent, GError **error)
{
    Cursor *cur = &reader->probes;
    Node node = {.parent = parent, .depth = parent ? parent->depth + 1 : 1};
    uint64_t probes = 0, inlined = 0;
    if (node.depth > SYM_MAX_FRAMES)
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "calls are inlined more than %d deep", SYM_MAX_FRAMES);
    if ((parent && !cursor_uleb128(cur, &node.call_number, error)) || !cursor_u64(cur, &node.guid, error) ||
        !cursor_uleb128(cur, &probes, error) || !cursor_uleb128(cur, &inlined, error))
        return false;
    if (!parent && !reader->addresses_chained)
        enter_symbol(reader, node.guid);
    for (; probes; probes--) {
        if (!read_probe(reader, &node, error))
            return false;
    }
    for (; inlined; inlined--) {
        if (!read_node(reader, &node, error))
            return false;
    }
    return true;
}

bool builder_add_probe_sections(Builder *builder, Cursor probes, Cursor descriptor_section, GError **error)
{
    g_autoptr(GHashTable) descriptors = keyed_set_new();
    g_autoptr(GHashTable) starts = keyed_set_new();
    g_autoptr(GHashTable) call_probes = keyed_set_new();
    g_autoptr(GArray) placed = g_array_new(false, false, sizeof(PlacedProbe));
    Reader reader = {builder, probes, descriptors, starts, call_probes, .placed = placed};
    find_starts(&reader);
    bool ok = read_descriptors(descriptors, descriptor_section, error);
    while (ok && !cursor_at_end(&reader.probes))
        ok = read_node(&reader, NULL, error);
    if (!ok) {
        g_prefix_error(error, "the binary's pseudo-probes are damaged: ");
        return false;
    }
    /* clang 19 lists a cold part's probes as if it followed the hot part, which puts them on unrelated code. */
    if (reader.has_cold_parts && !reader.cold_part_named && !reader.addresses_chained)
        return error_fail(error, ANNEAL_ERROR_INVALID,
                          "build without -fsplit-machine-functions, or without -fpseudo-probe-for-profiling",
                          "the compiler gave the pseudo-probes of split functions the wrong addresses");

    g_autoptr(GArray) merged = g_array_new(false, false, sizeof(BuilderCall));
    EACH_ITEM (const BuilderCall, call, builder->calls) {
        const PlacedProbe *probe = g_hash_table_lookup(call_probes, &call->from);
        if (probe)
            scope_add_call(probe->scope, (Location){.offset = probe->number}, call->callee, call->count);
        else if (reader.calls_interleaved)
            g_array_append_val(merged, *call);
    }
    merged_calls_restore(builder, placed, merged);
    return true;
}

static Cursor section_of(const SymIndex *index, SymSection section)
{
    size_t size = 0;
    const uint8_t *data = sym_index_section(index, section, &size);
    return cursor_new(data, size);
}

bool builder_add_probes(Builder *builder, GError **error)
{
    Cursor probes = section_of(builder->index, SYM_SECTION_PSEUDO_PROBE);
    Cursor descriptors = section_of(builder->index, SYM_SECTION_PSEUDO_PROBE_DESC);
    if (cursor_at_end(&probes) || cursor_at_end(&descriptors))
        return error_fail(error, ANNEAL_ERROR_INVALID, "supply the unstripped binary, which has them",
                          "the debug file lacks the sections .pseudo_probe and .pseudo_probe_desc");
    return builder_add_probe_sections(builder, probes, descriptors, error);
}
