#include "sampler/runtimes/hotspot/layout.h"

/* The tables do not describe frames, instructions or encodings. Those are known for these versions alone. */
enum { V17 = 1 << 17, V21 = 1 << 21, V25 = 1 << 25, OLD = V17 | V21, ALL = OLD | V25 };
enum { MAX_FRONT_BYTES = 256, MAX_UNUSED_INTERPRETER_BYTES = 1024, MAX_SEGMENT_SHIFT = 16 };

static const char *const TYPES[] = {
    "Abstract_VM_Version",
    "AbstractInterpreter",
    "CodeBlob",
    "CodeCache",
    "CodeHeap",
    "CompiledMethod",
    "ConstMethod",
    "ConstantPool",
    "GrowableArray<int>",
    "GrowableArrayBase",
    "HeapBlock",
    "HeapBlock::Header",
    "Klass",
    "Method",
    "PcDesc",
    "StubQueue",
    "StubRoutines",
    "Symbol",
    "VirtualSpace",
    "nmethod",
    NULL,
};

#define IN_JVM(member) offsetof(Jvm, member)
static const struct {
    const char *key;
    size_t place;
    uint32_t versions;
} MEMBERS[] = {
    {"HeapBlock", IN_JVM(facts.block_size), ALL},
    {"HeapBlock::Header::_used", IN_JVM(block_used), ALL},
    {"CodeBlob::_name", IN_JVM(facts.blob_name), ALL},
    {"CodeBlob::_size", IN_JVM(facts.blob_size), ALL},
    {"CodeBlob::_header_size", IN_JVM(facts.header_size), ALL},
    {"CodeBlob::_frame_complete_offset", IN_JVM(facts.frame_complete), ALL},
    {"CodeBlob::_frame_size", IN_JVM(facts.frame_size), ALL},
    {"CodeBlob::_code_begin", IN_JVM(facts.code_begin), OLD},
    {"CodeBlob::_code_offset", IN_JVM(facts.code_begin), V25},
    {"CodeBlob::_mutable_data", IN_JVM(mutable_data), V25},
    {"CodeBlob::_mutable_data_size", IN_JVM(mutable_size), V25},
    {"CodeBlob::_relocation_size", IN_JVM(relocation_size), V25},
    {"CompiledMethod::_method", IN_JVM(method), OLD},
    {"CompiledMethod::_deopt_handler_begin", IN_JVM(facts.deopt_handler), OLD},
    {"CompiledMethod::_deopt_mh_handler_begin", IN_JVM(facts.deopt_mh_handler), OLD},
    {"CompiledMethod::_scopes_data_begin", IN_JVM(scopes), OLD},
    {"nmethod", IN_JVM(facts.nmethod_size), ALL},
    {"nmethod::_compile_id", IN_JVM(facts.compile_id), ALL},
    {"nmethod::_stub_offset", IN_JVM(facts.stubs), ALL},
    {"nmethod::_orig_pc_offset", IN_JVM(facts.original_pc), ALL},
    {"nmethod::_scopes_pcs_offset", IN_JVM(pcs), ALL},
    {"nmethod::_metadata_offset", IN_JVM(metadata), OLD},
    {"nmethod::_dependencies_offset", IN_JVM(dependencies), OLD},
    {"nmethod::_method", IN_JVM(method), V25},
    {"nmethod::_deopt_handler_offset", IN_JVM(facts.deopt_handler), V25},
    {"nmethod::_deopt_mh_handler_offset", IN_JVM(facts.deopt_mh_handler), V25},
    {"nmethod::_scopes_data_offset", IN_JVM(scopes), V25},
    {"nmethod::_immutable_data", IN_JVM(immutable_data), V25},
    {"nmethod::_immutable_data_size", IN_JVM(immutable_size), V25},
    {"PcDesc", IN_JVM(pc_desc_size), ALL},
    {"PcDesc::_pc_offset", IN_JVM(pc_offset), ALL},
    {"PcDesc::_scope_decode_offset", IN_JVM(pc_scope), ALL},
    {"Method::_constMethod", IN_JVM(facts.const_method), ALL},
    {"ConstMethod", IN_JVM(facts.const_method_size), ALL},
    {"ConstMethod::_constants", IN_JVM(facts.pool), ALL},
    {"ConstMethod::_code_size", IN_JVM(facts.code_size), ALL},
    {"ConstMethod::_name_index", IN_JVM(facts.name_index), ALL},
    {"ConstMethod::_constMethod_size", IN_JVM(const_method_words), ALL},
    {"ConstMethod::_flags", IN_JVM(const_method_flags), V17},
    {"ConstMethod::_flags._flags", IN_JVM(const_method_flags), V21 | V25},
    {"ConstantPool", IN_JVM(facts.pool_size), ALL},
    {"ConstantPool::_pool_holder", IN_JVM(facts.pool_holder), ALL},
    {"ConstantPool::_source_file_name_index", IN_JVM(source_file_index), ALL},
    {"Klass::_name", IN_JVM(facts.class_name), ALL},
    {"Symbol::_length", IN_JVM(symbol_length), ALL},
    {"Symbol::_body", IN_JVM(symbol_body), ALL},
};

typedef struct {
    Jvm *jvm;
    GHashTable *values;
    const char *unusable; /* the last key that was missing, or had an absurd value */
} Learning;

static uint64_t look_up(Learning *learning, const char *key)
{
    const uint64_t *value = g_hash_table_lookup(learning->values, key);
    if (!value)
        learning->unusable = key;
    return value ? *value : 0;
}

/* A field of the object at that address, or with 0 a static one. 0 if it cannot be read. */
static uint64_t fetch(Learning *learning, uint64_t object, const char *key, size_t size)
{
    uint64_t value = 0;
    return jvm_read(learning->jvm, object + look_up(learning, key), &value, size) ? value : 0;
}

static void learn_members(Learning *learning)
{
    Jvm *jvm = learning->jvm;
    for (size_t i = 0; i < G_N_ELEMENTS(MEMBERS); i++) {
        uint64_t value = MEMBERS[i].versions >> jvm->version & 1 ? look_up(learning, MEMBERS[i].key) : 0;
        if (value > JVM_MAX_TYPE_BYTES - sizeof(uint64_t))
            learning->unusable = MEMBERS[i].key;
        else if (value)
            G_STRUCT_MEMBER(uint32_t, jvm, MEMBERS[i].place) = value;
    }
    HotSpotFacts *facts = &jvm->facts;
    facts->blobs_hold_offsets = !(OLD >> jvm->version & 1);
    /* An nmethod's own fields come after a CodeBlob's. */
    facts->blob_front_size = MAX(facts->deopt_handler, facts->deopt_mh_handler) + sizeof(uint32_t);
    if (facts->blob_front_size > MAX_FRONT_BYTES || facts->block_size + facts->nmethod_size > JVM_MAX_TYPE_BYTES)
        learning->unusable = "nmethod";
    if (!jvm->pc_desc_size || MAX(jvm->pc_offset, jvm->pc_scope) + sizeof(uint32_t) > jvm->pc_desc_size)
        learning->unusable = "PcDesc";
}

static void learn_heaps(Learning *learning)
{
    HotSpotFacts *facts = &learning->jvm->facts;
    uint64_t list = fetch(learning, 0, "CodeCache::_heaps", 8);
    uint64_t count = fetch(learning, list, "GrowableArrayBase::_len", 4);
    uint64_t items = fetch(learning, list, "GrowableArray<int>::_data", 8), heap;
    for (uint64_t i = 0; i < MIN(count, HOTSPOT_MAX_HEAPS) && jvm_read_word(learning->jvm, items + 8 * i, &heap); i++) {
        uint64_t memory = heap + look_up(learning, "CodeHeap::_memory");
        uint64_t map = heap + look_up(learning, "CodeHeap::_segmap");
        facts->heaps[i].start = fetch(learning, memory, "VirtualSpace::_low_boundary", 8);
        facts->heaps[i].size = fetch(learning, memory, "VirtualSpace::_high_boundary", 8) - facts->heaps[i].start;
        facts->heaps[i].segment_map = fetch(learning, map, "VirtualSpace::_low_boundary", 8);
        facts->segment_shift = fetch(learning, heap, "CodeHeap::_log2_segment_size", 4) % MAX_SEGMENT_SHIFT;
    }
}

/* False until the interpreter has been generated and has given back the room that it did not need, which is the last
 * of what is read here to be settled. */
static bool learn_interpreter(Learning *learning)
{
    HotSpotFacts *facts = &learning->jvm->facts;
    uint64_t queue = fetch(learning, 0, "AbstractInterpreter::_code", 8);
    facts->interpreter = fetch(learning, queue, "StubQueue::_stub_buffer", 8);
    facts->interpreter_size = fetch(learning, queue, "StubQueue::_queue_end", 4);
    uint64_t unused = fetch(learning, queue, "StubQueue::_buffer_limit", 4) - facts->interpreter_size;
    return facts->interpreter_size && unused < MAX_UNUSED_INTERPRETER_BYTES;
}

bool jvm_learn_layout(Jvm *jvm, JvmSymbolFinder *find, void *data, GError **error)
{
    if (!find(data, "gHotSpotVMStructs"))
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "this JVM is not HotSpot, or lacks its tables of types");
    g_autoptr(GHashTable) values = vm_structs_read(jvm, find, data, TYPES);
    if (!g_hash_table_size(values))
        return false;
    Learning learning = {jvm, values, NULL};
    jvm->version = fetch(&learning, 0, "Abstract_VM_Version::_vm_major_version", 4);
    if (!jvm->version && !learning.unusable)
        return false;
    if (jvm->version >= 32 || !(ALL >> jvm->version & 1))
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "HotSpot %u is not supported; 17, 21 and 25 are",
                          jvm->version);
    learn_members(&learning);
    bool has_started = learn_interpreter(&learning);
    /* The rest must not be from before it had started. */
    jvm_memory_forget_before(jvm->memory, g_get_monotonic_time() * 1000);
    jvm->facts.call_stub_return = fetch(&learning, 0, "StubRoutines::_call_stub_return_address", 8);
    learn_heaps(&learning);
    if (learning.unusable)
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "this build of HotSpot %u has an unknown layout, at %s",
                          jvm->version, learning.unusable);
    return has_started;
}
