/* Reads the names of functions from V8's heap, where every byte is the process's choice. */
#pragma once

#include "sampler/runtimes/names.h"
#include "sampler/runtimes/v8/layout.h"

/* Reads all or nothing. */
typedef bool V8Reader(void *source, uint64_t address, void *to, size_t size);

typedef struct V8Heap V8Heap;

V8Heap *v8_heap_new(const V8Layout *layout, V8Reader *read, void *source);
void v8_heap_free(V8Heap *heap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(V8Heap, v8_heap_free)

/* Adds the function's name, its script's, and the line on which it starts. False if the SharedFunctionInfo with that
 * fingerprint is no longer there. */
bool v8_heap_name(V8Heap *heap, uint64_t shared, uint64_t fingerprint, FrameNames *names);
