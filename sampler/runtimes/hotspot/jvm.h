/* One running JVM: how to read its memory, and where it keeps things. */
#pragma once

#include <bpf_runtimes/hotspot_shared.h>
#include <string.h>

#include "sampler/runtimes/hotspot/memory.h"

/* No type that is read whole is larger, and every offset of a field leaves room for a word below it. */
enum { JVM_MAX_TYPE_BYTES = 512 };

typedef struct {
    JvmMemory *memory;
    uint32_t version;
    HotSpotFacts facts;

    /* More offsets of fields, which only naming needs. */
    uint32_t block_used, method, pcs;
    uint32_t metadata, scopes, dependencies; /* before 25, an nmethod's tables follow its code */
    uint32_t immutable_data, immutable_size, mutable_data, mutable_size, relocation_size; /* since, they are apart */
    uint32_t pc_desc_size, pc_offset, pc_scope;
    uint32_t const_method_words, const_method_flags, source_file_index, symbol_length, symbol_body;
} Jvm;

static inline bool jvm_read(const Jvm *jvm, uint64_t address, void *to, size_t size)
{
    return jvm_memory_read(jvm->memory, address, to, size);
}

static inline bool jvm_read_word(const Jvm *jvm, uint64_t address, uint64_t *word)
{
    return jvm_read(jvm, address, word, sizeof *word);
}

/* A copy of one of the JVM's objects. */
typedef struct {
    uint8_t bytes[JVM_MAX_TYPE_BYTES];
} JvmObject;

/* Its unsigned field of that size. */
static inline uint64_t jvm_field(const JvmObject *object, uint32_t offset, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, object->bytes + offset, size);
    return value;
}
