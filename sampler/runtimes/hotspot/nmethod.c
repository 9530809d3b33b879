#include "sampler/runtimes/hotspot/nmethod.h"

#include "sampler/runtimes/hotspot/streams.h"

enum { WINDOW_BYTES = 2048, MAX_SCOPE_BYTES = 15, NO_SCOPE = 0 };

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

bool nmethod_read(const Jvm *jvm, uint64_t address, uint32_t compile_id, NMethod *nmethod)
{
    const HotSpotFacts *facts = &jvm->facts;
    JvmObject block = {0}, header = {0};
    if (!jvm_read(jvm, address - facts->block_size, &block, facts->block_size + facts->nmethod_size))
        return false;
    memcpy(&header, block.bytes + facts->block_size, facts->nmethod_size);
    *nmethod = (NMethod){.address = address, .compile_id = compile_id, .method = jvm_field(&header, jvm->method, 8)};
    find_tables(jvm, &header, nmethod);
    return jvm_field(&block, jvm->block_used, 1) == 1 && nmethod->method &&
           jvm_field(&header, facts->header_size, 2) == facts->nmethod_size &&
           jvm_field(&header, facts->compile_id, 4) == compile_id;
}

bool nmethod_is_unchanged(const Jvm *jvm, const NMethod *nmethod)
{
    NMethod now;
    return nmethod_read(jvm, nmethod->address, nmethod->compile_id, &now) && memcmp(&now, nmethod, sizeof now) == 0;
}

/* The part of a table that was last read. A read costs much the same for all of it as for one row. */
typedef struct {
    const Jvm *jvm;
    JvmRange table, held;
    uint8_t bytes[WINDOW_BYTES];
} Window;

static void window_begin(Window *window, const Jvm *jvm, JvmRange table)
{
    window->jvm = jvm;
    window->table = table;
    window->held = (JvmRange){0};
}

static uint64_t range_size(JvmRange range)
{
    return range.end > range.start ? MIN(range.end - range.start, UINT32_MAX) : 0;
}

/* The size bytes from that offset in the table, or as many as it has. */
static Cursor window_at(Window *window, uint64_t offset, size_t size)
{
    uint64_t table_size = range_size(window->table);
    if (offset >= table_size)
        return cursor_new(window->bytes, 0);
    uint64_t end = MIN(offset + size, table_size);
    if (offset < window->held.start || end > window->held.end) {
        uint64_t last = MIN(table_size, MAX(offset + WINDOW_BYTES / 2, WINDOW_BYTES));
        window->held = (JvmRange){last - MIN(last, WINDOW_BYTES), last};
        if (!jvm_read(window->jvm, window->table.start + window->held.start, window->bytes, range_size(window->held))) {
            window->held = (JvmRange){0};
            return cursor_new(window->bytes, 0);
        }
    }
    return cursor_new(window->bytes + offset - window->held.start, end - offset);
}

static bool read_pc_field(Window *pcs, uint64_t row, uint32_t field, uint32_t *value)
{
    Cursor cur = window_at(pcs, row * pcs->jvm->pc_desc_size + field, sizeof *value);
    return cursor_u32(&cur, value, NULL);
}

/* The compilers describe only calls and safepoints. Other code goes with the next of those, as in the JVM's own
 * profiler. The rows are sorted, and the first and last have no scope. */
static bool find_scope(const Jvm *jvm, const NMethod *nmethod, uint32_t offset, uint32_t *scope)
{
    Window pcs;
    window_begin(&pcs, jvm, nmethod->pcs);
    uint64_t rows = range_size(nmethod->pcs) / jvm->pc_desc_size, low = 0, high = rows;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        uint32_t described;
        if (!read_pc_field(&pcs, middle, jvm->pc_offset, &described))
            return false;
        if ((int32_t)described > (int64_t)offset)
            high = middle;
        else
            low = middle + 1;
    }
    *scope = NO_SCOPE;
    return low == rows || read_pc_field(&pcs, low, jvm->pc_scope, scope);
}

unsigned nmethod_scopes(const Jvm *jvm, const NMethod *nmethod, uint32_t offset, Scope scopes[NMETHOD_MAX_SCOPES])
{
    uint32_t next = NO_SCOPE;
    if (offset != HOTSPOT_OWN_CODE && !find_scope(jvm, nmethod, offset, &next))
        return 0;
    if (next == NO_SCOPE) {
        scopes[0] = (Scope){nmethod->method, 0};
        return 1;
    }
    Window stream, metadata;
    window_begin(&stream, jvm, nmethod->scopes);
    window_begin(&metadata, jvm, nmethod->metadata);
    for (unsigned count = 0; count < NMETHOD_MAX_SCOPES; count++) {
        /* A scope is its caller's, then its method's place and its bytecode's index, both counted from 1. */
        Cursor cur = window_at(&stream, next, MAX_SCOPE_BYTES);
        uint32_t place, index;
        if (!jvm_stream_number(&cur, jvm->version, &next) || !jvm_stream_number(&cur, jvm->version, &place) ||
            !jvm_stream_number(&cur, jvm->version, &index))
            return 0;
        cur = window_at(&metadata, (uint64_t)(place - 1) * sizeof(uint64_t), sizeof(uint64_t));
        if (!cursor_u64(&cur, &scopes[count].method, NULL))
            return 0;
        scopes[count].bytecode_index = index ? index - 1 : 0;
        if (next == NO_SCOPE)
            return scopes[count].method == nmethod->method ? count + 1 : 0;
    }
    return 0;
}
