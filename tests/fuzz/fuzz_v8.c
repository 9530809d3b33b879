/* The input is a heap. So that the fuzzer meets real objects, a function lies before it, and the maps are made up. */
#include <string.h>

#include "base/cursor.h"
#include "sampler/runtimes/v8/heap.h"

enum {
    SHARED_TYPE = 130,
    SCOPE_TYPE,
    SCRIPT_TYPE,
    SHARED_AT = 1 << 20,
    SCOPE_AT = 0,
    SCRIPT_AT = 96,
    MAPS_AT = 1 << 21
};

static bool read_heap(void *source, uint64_t address, void *to, size_t size)
{
    static const uint64_t shared[] = {MAPS_AT + V8_TAG, 0, SCOPE_AT + V8_TAG, 0, SCRIPT_AT + V8_TAG, 0, 0};
    const Cursor *heap = source;
    size_t room = cursor_remaining(heap);
    if (address == SHARED_AT && size <= sizeof shared)
        return memcpy(to, shared, size);
    /* A map's address gives its type. */
    if (size == sizeof(uint16_t) && address % 2 == 0) {
        uint16_t type = address == MAPS_AT + V8_MAP_TYPE ? SHARED_TYPE : (address - V8_MAP_TYPE) / 2 % 256;
        return memcpy(to, &type, size);
    }
    address %= 512;
    return address <= room && size <= room - address && memcpy(to, heap->at + address, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    V8Layout layout = {{.shared_name = 16, .shared_script = 32, .shared_flags = 48, .shared_type = SHARED_TYPE},
                       SCOPE_TYPE,
                       SCRIPT_TYPE,
                       size % 2 ? 3 : 5};
    Cursor memory = cursor_new(data, size);
    g_autoptr(V8Heap) heap = v8_heap_new(&layout, read_heap, &memory);
    g_autoptr(GString) text = g_string_new(NULL);
    FrameNames names = {.text = text, .kind = FRAME_JAVASCRIPT};
    if (v8_heap_name(heap, SHARED_AT + V8_TAG, v8_fingerprint(SCOPE_AT + V8_TAG, SCRIPT_AT + V8_TAG, 0), &names))
        g_assert(source_place_of(text->str).function_length > 0);
    return 0;
}
