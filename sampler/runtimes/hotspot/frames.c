#include "sampler/runtimes/hotspot/frames.h"

#include "sampler/runtimes/hotspot/method.h"
#include "sampler/runtimes/hotspot/nmethod.h"

enum { SIGHTINGS = 4096, MAX_STUB_NAME_BYTES = 64, ENTRY_OVERHEAD_BYTES = 48 };

typedef struct {
    const char *function, *file;
    uint32_t line;
} Name;

/* No two pieces of code ever have the same detail and value, so this never goes stale. */
typedef struct {
    uint64_t detail, value;
    uint32_t count;
    Name names[];
} KnownFrame;

typedef struct {
    uint64_t address;
    uint64_t checked_ns; /* it was at that address at some time after this */
    const JavaMethod *method;
} KnownMethod;

typedef struct {
    uint64_t compile_id, time_ns;
} Sighting;

struct JavaFrames {
    const Jvm *jvm;
    GHashTable *known;   /* a set of KnownFrame */
    GHashTable *methods; /* KnownMethod by address */
    GPtrArray *owned;    /* all that the names point into */
    size_t bytes;
    Sighting sightings[SIGHTINGS]; /* an early sample in each nmethod, by compile id */
};

static guint hash_frame(gconstpointer key)
{
    const KnownFrame *frame = key;
    return (frame->detail ^ frame->value) * 0x9e3779b97f4a7c15 >> 32;
}

static gboolean frames_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, offsetof(KnownFrame, count)) == 0;
}

JavaFrames *java_frames_new(const Jvm *jvm)
{
    JavaFrames *frames = g_new0(JavaFrames, 1);
    frames->jvm = jvm;
    frames->known = g_hash_table_new_full(hash_frame, frames_equal, g_free, NULL);
    frames->methods = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    frames->owned = g_ptr_array_new_with_free_func(g_free);
    return frames;
}

void java_frames_free(JavaFrames *frames)
{
    if (!frames)
        return;
    g_hash_table_unref(frames->known);
    g_hash_table_unref(frames->methods);
    g_ptr_array_unref(frames->owned);
    g_free(frames);
}

void java_frames_limit(JavaFrames *frames, size_t bytes)
{
    if (frames->bytes <= bytes)
        return;
    g_hash_table_remove_all(frames->known);
    g_hash_table_remove_all(frames->methods);
    g_ptr_array_set_size(frames->owned, 0);
    frames->bytes = 0;
}

static void *own(JavaFrames *frames, void *block, size_t size)
{
    g_ptr_array_add(frames->owned, block);
    frames->bytes += size + ENTRY_OVERHEAD_BYTES;
    return block;
}

/* The Method that was at that address at some time after since_ns. */
static const JavaMethod *find_method(JavaFrames *frames, uint64_t address, uint64_t since_ns)
{
    KnownMethod *known = g_hash_table_lookup(frames->methods, &address);
    if (known && known->checked_ns >= since_ns)
        return known->method;
    uint64_t now_ns = jvm_memory_forget_before(frames->jvm->memory, since_ns);
    if (known && java_method_is_at(known->method, frames->jvm, address)) {
        known->checked_ns = now_ns;
        return known->method;
    }
    JavaMethod *method = java_method_read(frames->jvm, address);
    if (!method)
        return NULL;
    KnownMethod fresh = {address, now_ns, own(frames, method, method->size + sizeof fresh + ENTRY_OVERHEAD_BYTES)};
    g_hash_table_add(frames->methods, g_memdup2(&fresh, sizeof fresh));
    return method;
}

static Name name_of(const JavaFrames *frames, const JavaMethod *method, uint32_t bytecode_index)
{
    return (Name){method->function, method->file, java_method_line(method, frames->jvm, bytecode_index)};
}

static unsigned read_interpreted(JavaFrames *frames, uint64_t address, const RuntimeFrame *frame, Name *names)
{
    uint64_t fingerprint = frame->value & ~HOTSPOT_INDEX_MASK;
    const JavaMethod *method = find_method(frames, address, 0);
    if (method && method->fingerprint != fingerprint)
        method = find_method(frames, address, frame->time_ns);
    if (!method || method->fingerprint != fingerprint)
        return 0;
    names[0] = name_of(frames, method, frame->value & HOTSPOT_INDEX_MASK);
    return 1;
}

/* An nmethod keeps its Methods alive. So one that was read at any time between a sample in the nmethod and a later
 * proof that the nmethod is still there is the right one. */
static unsigned read_compiled(JavaFrames *frames, uint64_t address, const RuntimeFrame *frame, Name *names)
{
    NMethod nmethod;
    if (!nmethod_read(frames->jvm, address, frame->value >> 32, &nmethod))
        return 0;
    Sighting *sighting = &frames->sightings[nmethod.compile_id % SIGHTINGS];
    if (sighting->compile_id != nmethod.compile_id)
        *sighting = (Sighting){nmethod.compile_id, frame->time_ns};
    Scope scopes[NMETHOD_MAX_SCOPES];
    unsigned count = nmethod_scopes(frames->jvm, &nmethod, (uint32_t)frame->value, scopes);
    for (unsigned i = 0; i < count; i++) {
        const JavaMethod *method = find_method(frames, scopes[i].method, sighting->time_ns);
        if (!method)
            return 0;
        names[i] = name_of(frames, method, scopes[i].bytecode_index);
    }
    return nmethod_is_unchanged(frames->jvm, &nmethod) ? count : 0;
}

static unsigned read_stub(JavaFrames *frames, uint64_t address, Name *names)
{
    char text[MAX_STUB_NAME_BYTES];
    if (!jvm_read(frames->jvm, address, text, sizeof text))
        return 0;
    char *name = g_strdup_printf("[%.*s]", (int)sizeof text, text);
    names[0] = (Name){own(frames, name, strlen(name)), "", 0};
    return 1;
}

static const KnownFrame *read_frame(JavaFrames *frames, const RuntimeFrame *frame)
{
    Name names[NMETHOD_MAX_SCOPES];
    jvm_memory_forget_before(frames->jvm->memory, frame->time_ns);
    uint64_t kind = frame->detail >> 48, address = frame->detail & HOTSPOT_ADDRESS_MASK;
    unsigned count = kind == HOTSPOT_INTERPRETED ? read_interpreted(frames, address, frame, names)
                     : kind == HOTSPOT_COMPILED  ? read_compiled(frames, address, frame, names)
                                                 : read_stub(frames, address, names);
    if (!count)
        return NULL;
    size_t size = sizeof(KnownFrame) + count * sizeof(Name);
    KnownFrame *known = g_malloc(size);
    *known = (KnownFrame){frame->detail, frame->value, count};
    memcpy(known->names, names, count * sizeof(Name));
    g_hash_table_add(frames->known, known);
    frames->bytes += size + ENTRY_OVERHEAD_BYTES;
    return known;
}

bool java_frames_name(JavaFrames *frames, const RuntimeFrame *frame, FrameNames *names)
{
    KnownFrame key = {.detail = frame->detail, .value = frame->value};
    const KnownFrame *known = g_hash_table_lookup(frames->known, &key);
    if (!known)
        known = read_frame(frames, frame);
    for (uint32_t i = 0; known && i < known->count; i++)
        frame_names_add(names, known->names[i].function, known->names[i].file, known->names[i].line);
    return known != NULL;
}
