#include "sampler/runtimes/hotspot/nmethod.h"

#include "sampler/runtimes/hotspot/streams.h"

enum { MAX_SCOPE_BYTES = 25, NONE = 0 };

static void find_tables(const Jvm *jvm, const JvmObject *header, NMethod *nmethod)
{
    uint64_t pcs = jvm_field(header, jvm->pcs, 4), at = nmethod->address;
    if (jvm->facts.blobs_hold_offsets) {
        uint64_t fixed = jvm_field(header, jvm->immutable_data, 8), changing = jvm_field(header, jvm->mutable_data, 8);
        nmethod->pcs = (JvmRange){fixed + pcs, fixed + jvm_field(header, jvm->scopes, 4)};
        nmethod->scopes = (JvmRange){nmethod->pcs.end, fixed + jvm_field(header, jvm->immutable_size, 4)};
        nmethod->metadata = (JvmRange){changing + jvm_field(header, jvm->relocation_size, 4),
                                       changing + jvm_field(header, jvm->mutable_size, 4)};
    } else {
        nmethod->pcs = (JvmRange){at + pcs, at + jvm_field(header, jvm->dependencies, 4)};
        nmethod->scopes = (JvmRange){jvm_field(header, jvm->scopes, 8), nmethod->pcs.start};
        nmethod->metadata = (JvmRange){at + jvm_field(header, jvm->metadata, 4), nmethod->scopes.start};
    }
}

static bool read_header(const Jvm *jvm, bool anew, uint64_t address, uint32_t compile_id, NMethod *nmethod)
{
    const HotSpotFacts *facts = &jvm->facts;
    JvmObject block = {0}, header = {0};
    if (!(anew ? jvm_memory_read_anew : jvm_memory_read)(jvm->memory, address - facts->block_size, &block,
                                                         facts->block_size + facts->nmethod_size))
        return false;
    memcpy(&header, block.bytes + facts->block_size, facts->nmethod_size);
    *nmethod = (NMethod){.address = address, .compile_id = compile_id, .method = jvm_field(&header, jvm->method, 8)};
    find_tables(jvm, &header, nmethod);
    return jvm_field(&block, jvm->block_used, 1) == 1 && nmethod->method &&
           jvm_field(&header, facts->header_size, 2) == facts->nmethod_size &&
           jvm_field(&header, facts->compile_id, 4) == compile_id;
}

bool nmethod_read(const Jvm *jvm, uint64_t address, uint32_t compile_id, NMethod *nmethod)
{
    return read_header(jvm, false, address, compile_id, nmethod);
}

bool nmethod_is_unchanged(const Jvm *jvm, const NMethod *nmethod)
{
    NMethod now;
    return read_header(jvm, true, nmethod->address, nmethod->compile_id, &now) &&
           memcmp(&now, nmethod, sizeof now) == 0;
}

static uint64_t range_size(JvmRange range)
{
    return range.end > range.start ? MIN(range.end - range.start, UINT32_MAX) : 0;
}

static bool read_within(const Jvm *jvm, JvmRange table, uint64_t offset, void *to, size_t size)
{
    return offset < range_size(table) && size <= range_size(table) - offset &&
           jvm_read(jvm, table.start + offset, to, size);
}

static bool read_pc_field(const Jvm *jvm, const NMethod *nmethod, uint64_t row, uint32_t field, uint32_t *value)
{
    return read_within(jvm, nmethod->pcs, row * jvm->pc_desc_size + field, value, sizeof *value);
}

/* What the compiler recorded for one place in the code. */
typedef struct {
    unsigned count;
    bool is_safepoint; /* or a call: it has the values of variables too */
    struct {
        uint32_t method_place, bytecode_place; /* both counted from 1 */
    } scopes[NMETHOD_MAX_SCOPES];              /* the innermost first */
} Chain;

static bool read_chain(const Jvm *jvm, const NMethod *nmethod, uint64_t row, Chain *chain)
{
    enum { CALLER, METHOD, BYTECODE, LOCALS, OPERANDS, NUMBERS };
    uint32_t scope[NUMBERS];
    chain->count = 0;
    chain->is_safepoint = false;
    if (!read_pc_field(jvm, nmethod, row, jvm->pc_scope, &scope[CALLER]))
        return false;
    for (; scope[CALLER] != NONE && chain->count < NMETHOD_MAX_SCOPES; chain->count++) {
        uint8_t bytes[MAX_SCOPE_BYTES];
        size_t size = MIN(sizeof bytes, range_size(nmethod->scopes) - scope[CALLER]);
        if (!read_within(jvm, nmethod->scopes, scope[CALLER], bytes, size))
            return false;
        Cursor cur = cursor_new(bytes, size);
        for (int i = 0; i < NUMBERS; i++) {
            if (!jvm_stream_number(&cur, jvm->version, &scope[i]))
                return false;
        }
        chain->scopes[chain->count].method_place = scope[METHOD];
        chain->scopes[chain->count].bytecode_place = scope[BYTECODE];
        chain->is_safepoint |= scope[LOCALS] != NONE || scope[OPERANDS] != NONE;
    }
    return scope[CALLER] == NONE;
}

/* How many of the outermost methods the two have in common, called from the same places. */
static unsigned common_depth(const Chain *a, const Chain *b)
{
    unsigned depth = 0;
    while (depth < MIN(a->count, b->count)) {
        unsigned i = a->count - 1 - depth, j = b->count - 1 - depth;
        if (a->scopes[i].method_place != b->scopes[j].method_place)
            break;
        depth++;
        if (a->scopes[i].bytecode_place != b->scopes[j].bytecode_place)
            break;
    }
    return depth;
}

/* Finds the first row past the offset, and where that is. The rows are sorted, from one at -1 to one past the end. */
static bool find_row(const Jvm *jvm, const NMethod *nmethod, uint32_t offset, uint64_t *row, uint32_t *described)
{
    *row = 0;
    for (uint64_t high = range_size(nmethod->pcs) / jvm->pc_desc_size; *row < high;) {
        uint64_t middle = (*row + high) / 2;
        if (!read_pc_field(jvm, nmethod, middle, jvm->pc_offset, described))
            return false;
        if ((int32_t)*described > (int64_t)offset)
            high = middle;
        else
            *row = middle + 1;
    }
    return *row > 0 && read_pc_field(jvm, nmethod, *row, jvm->pc_offset, described);
}

/* Fills the chain, and says how many of its outermost scopes hold at the offset. Unless the JVM was told otherwise, it
 * describes only calls and safepoints. Code between two of those is known to be only in what they have in common. */
static bool find_chain(const Jvm *jvm, const NMethod *nmethod, uint32_t offset, Chain *next, unsigned *depth)
{
    uint64_t row;
    uint32_t described;
    if (!find_row(jvm, nmethod, offset, &row, &described) || !read_chain(jvm, nmethod, row, next))
        return false;
    *depth = next->count;
    if (described == offset + 1 || !next->is_safepoint || next->count == 1)
        return true;
    Chain previous;
    if (!read_chain(jvm, nmethod, row - 1, &previous))
        return false;
    if (previous.is_safepoint || !previous.count)
        *depth = MAX(common_depth(&previous, next), 1);
    return true;
}

unsigned nmethod_scopes(const Jvm *jvm, const NMethod *nmethod, uint32_t offset, Scope scopes[NMETHOD_MAX_SCOPES])
{
    Chain chain;
    unsigned depth = 0;
    /* The wrapper of a native method has no tables. */
    if (offset != HOTSPOT_OWN_CODE && range_size(nmethod->pcs) && !find_chain(jvm, nmethod, offset, &chain, &depth))
        return 0;
    if (!depth) {
        scopes[0] = (Scope){nmethod->method, 0};
        return 1;
    }
    for (unsigned i = 0, from = chain.count - depth; i < depth; i++, from++) {
        uint64_t place = chain.scopes[from].method_place - 1;
        if (!read_within(jvm, nmethod->metadata, place * sizeof(uint64_t), &scopes[i].method, sizeof(uint64_t)))
            return 0;
        scopes[i].bytecode_index = MAX(chain.scopes[from].bytecode_place, 1) - 1;
    }
    return scopes[depth - 1].method == nmethod->method ? depth : 0;
}
