#include "service/stacks/path_index.h"

#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

void path_index_clear(PathIndex *index)
{
    if (index->slots)
        munmap(index->slots, index->capacity * sizeof(PathSlot));
}

/* Lookups land anywhere, so with small pages nearly each would also miss the TLB. */
static PathSlot *new_slots(size_t capacity)
{
    size_t bytes = capacity * sizeof(PathSlot);
    PathSlot *slots = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slots == MAP_FAILED)
        g_error("out of memory for %zu call paths", capacity);
    if (bytes >= HUGE_PAGE_BYTES)
        madvise(slots, bytes, MADV_HUGEPAGE);
    return slots;
}

void path_index_reserve(PathIndex *index, size_t paths)
{
    size_t needed = paths + paths / 3 + 1;
    if (needed <= index->capacity)
        return;
    PathIndex larger = {.capacity = (size_t)1 << g_bit_storage(needed)};
    larger.slots = new_slots(larger.capacity);
    for (const PathSlot *slot = index->slots; index->slots && slot < index->slots + index->capacity; slot++)
        if (slot->node)
            *path_index_find(&larger, slot->hash) = *slot;
    path_index_clear(index);
    *index = larger;
}

static uint64_t hash_bytes(uint64_t seed, const uint8_t *bytes, size_t size)
{
    uint64_t hash = path_hash_extend(seed << 32, size);
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, MIN(sizeof word, size - at));
        hash = path_hash_extend(hash, word);
    }
    return hash;
}

uint64_t path_hash_of_name(FrameKind kind, const char *name)
{
    return hash_bytes(kind, (const uint8_t *)name, strlen(name));
}

uint64_t *path_hashes_of_frames(const Stacks *stacks)
{
    g_autofree uint64_t *modules = g_new(uint64_t, stacks->modules->len);
    for (guint i = 0; i < stacks->modules->len; i++) {
        const BuildId *id = &g_array_index(stacks->modules, StackModule, i).id;
        modules[i] = hash_bytes(FRAME_NATIVE, id->bytes, id->size);
    }
    uint64_t *hashes = g_new(uint64_t, stacks->frames->len);
    for (guint i = 0; i < stacks->frames->len; i++) {
        const StackFrame *frame = stacks->frames->pdata[i];
        hashes[i] = frame->name ? path_hash_of_name(frame->kind, frame->name)
                                : path_hash_extend(modules[frame->module], frame->address);
    }
    return hashes;
}
