#include "sampler/runtimes/hotspot/memory.h"

#include <string.h>

enum { BLOCK_BYTES = 2048, BLOCKS = 32 };

struct JvmMemory {
    JvmReader *read;
    void *source;
    uint64_t emptied_ns;
    uint64_t addresses[BLOCKS]; /* 0 where there is no block */
    unsigned oldest;
    uint8_t blocks[BLOCKS][BLOCK_BYTES];
};

JvmMemory *jvm_memory_new(JvmReader *read, void *source)
{
    JvmMemory *memory = g_new0(JvmMemory, 1);
    memory->read = read;
    memory->source = source;
    return memory;
}

void jvm_memory_free(JvmMemory *memory)
{
    g_free(memory);
}

static const uint8_t *find_block(JvmMemory *memory, uint64_t address)
{
    for (unsigned i = 0; i < BLOCKS; i++) {
        if (memory->addresses[i] == address)
            return memory->blocks[i];
    }
    unsigned place = memory->oldest++ % BLOCKS;
    bool is_read = jvm_memory_read_anew(memory, address, memory->blocks[place], BLOCK_BYTES);
    memory->addresses[place] = is_read ? address : 0;
    return is_read ? memory->blocks[place] : NULL;
}

bool jvm_memory_read(JvmMemory *memory, uint64_t address, void *to, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t offset = (address + done) % BLOCK_BYTES, start = address + done - offset;
        const uint8_t *block = start ? find_block(memory, start) : NULL;
        if (!block)
            return false;
        part = MIN(size - done, BLOCK_BYTES - offset);
        memcpy((uint8_t *)to + done, block + offset, part);
    }
    return true;
}

bool jvm_memory_read_anew(JvmMemory *memory, uint64_t address, void *to, size_t size)
{
    return memory->read(memory->source, address, to, size);
}

uint64_t jvm_memory_forget_before(JvmMemory *memory, uint64_t time_ns)
{
    if (memory->emptied_ns < time_ns) {
        memset(memory->addresses, 0, sizeof memory->addresses);
        memory->emptied_ns = MAX(time_ns, (uint64_t)g_get_monotonic_time() * 1000);
    }
    return memory->emptied_ns;
}
