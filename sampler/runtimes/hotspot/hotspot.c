#include "sampler/runtimes/hotspot/hotspot.h"

#include "base/files.h"
#include "sampler/runtimes/hotspot/frames.h"
#include "sampler/runtimes/hotspot/layout.h"

/* Remembered names take this much among all the JVMs. */
enum { NAME_BYTES = 16 << 20 };
enum { MAX_ARCHIVE_READS = 64 };
static const uint64_t YOUTH_NS = 5000000000;

typedef struct {
    Jvm jvm;
    JavaFrames *frames;
} Attached;

static unsigned attached_count;

static bool read_process(void *process, uint64_t address, void *to, size_t size)
{
    return process_read(process, address, to, size);
}

typedef struct {
    Elf *elf;
    uint64_t start; /* of its first segment, which a library has at ELF address 0 */
} Library;

static uint64_t find_symbol(void *data, const char *name)
{
    const Library *library = data;
    GElf_Sym symbol;
    return runtime_find_symbol(library->elf, name, &symbol) ? library->start + symbol.st_value : 0;
}

/* The kernel reads methods' names, but cannot fault a page in. The JVM may never touch those in its class archive. */
static void page_in_archives(Process *process)
{
    const GArray *mappings = process_mappings(process);
    g_autofree void *buffer = g_malloc(PROCESS_MAX_READ_BYTES);
    unsigned reads = 0;
    for (guint i = 0; i < mappings->len; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        if (!g_str_has_suffix(mapping->path, JAVA_ARCHIVE_SUFFIX))
            continue;
        for (uint64_t at = mapping->start; at < mapping->end; at += PROCESS_MAX_READ_BYTES)
            if (reads++ == MAX_ARCHIVE_READS ||
                !process_read(process, at, buffer, MIN(mapping->end - at, PROCESS_MAX_READ_BYTES)))
                return;
    }
}

static void *attach(Process *process, RuntimeFacts *facts, GError **error)
{
    const Mapping *library = process_find_mapping(process, "libjvm.so");
    if (!library)
        return NULL;
    g_auto(FileDescriptor) fd = process_open_mapping(process, library);
    if (fd < 0) {
        error_set(error, ANNEAL_ERROR_DENIED, NULL, "a JVM's libjvm.so could not be opened");
        return NULL;
    }
    g_autoptr(Elf) elf = elf_file_from_fd(fd, error);
    Jvm jvm = {.memory = jvm_memory_new(read_process, process)};
    if (!elf || !jvm_learn_layout(&jvm, find_symbol, &(Library){elf, library->start}, error)) {
        jvm_memory_free(jvm.memory);
        return NULL;
    }
    page_in_archives(process);
    jvm.facts.young_until_ns = g_get_monotonic_time() * 1000 + YOUTH_NS;
    *RUNTIME_OVERLAY(HotSpotFacts, facts->words) = jvm.facts;
    Attached *attached = g_new(Attached, 1);
    attached->jvm = jvm;
    attached->frames = java_frames_new(&attached->jvm);
    attached_count++;
    return attached;
}

static void keep_to_share(Attached *attached)
{
    java_frames_limit(attached->frames, NAME_BYTES / attached_count);
}

static bool refresh(void *attached, G_GNUC_UNUSED RuntimeFacts *facts)
{
    keep_to_share(attached);
    return false;
}

static void detach(void *data)
{
    Attached *attached = data;
    java_frames_free(attached->frames);
    jvm_memory_free(attached->jvm.memory);
    g_free(attached);
    attached_count--;
}

static bool name(const RuntimeFrame *frame, FrameNames *names)
{
    Attached *attached = frame->attached;
    if (!attached)
        return false;
    keep_to_share(attached);
    return java_frames_name(attached->frames, frame, names);
}

const Runtime hotspot_runtime = {.frame_kind = FRAME_JAVA,
                                 .has_lasting_names = true,
                                 .attach = attach,
                                 .refresh = refresh,
                                 .detach = detach,
                                 .name = name};
