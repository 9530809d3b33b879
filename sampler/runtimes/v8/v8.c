#include "sampler/runtimes/v8/v8.h"

#include "base/files.h"
#include "sampler/runtimes/v8/heap.h"

/* V8 has far more code, whether it is in the program or in libnode. The largest run of it may be one of several. */
enum { LEAST_CODE_BYTES = 4 << 20, MAX_CANDIDATES = 8 };

static FactsState examine(Elf *elf, const ElfImage *image, G_GNUC_UNUSED RuntimeFacts *facts, GError **error)
{
    uint64_t code_bytes = 0;
    for (guint i = 0; i < image->segments->len; i++)
        code_bytes += g_array_index(image->segments, ElfSegment, i).size;
    V8Layout layout;
    return code_bytes >= LEAST_CODE_BYTES && v8_layout_read(elf, &layout, error) ? FACTS_ATTACH : FACTS_NONE;
}

static bool read_process(void *process, uint64_t address, void *to, size_t size)
{
    return process_read(process, address, to, size);
}

/* What is wrong with a file has been said when it was examined. */
static void *attach(Process *process, RuntimeFacts *facts, G_GNUC_UNUSED GError **error)
{
    const GArray *mappings = process_mappings(process);
    for (guint i = 0, candidates = 0; i < mappings->len && candidates < MAX_CANDIDATES; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        if (!mapping->is_executable || !mapping->inode || mapping->end - mapping->start < LEAST_CODE_BYTES)
            continue;
        candidates++;
        g_auto(FileDescriptor) fd = process_open_mapping(process, mapping);
        g_autoptr(Elf) elf = fd >= 0 ? elf_file_from_fd(fd, NULL) : NULL;
        V8Layout layout;
        if (elf && v8_layout_read(elf, &layout, NULL)) {
            *RUNTIME_OVERLAY(V8Facts, facts->words) = layout.facts;
            return v8_heap_new(&layout, read_process, process);
        }
    }
    return NULL;
}

static void detach(void *heap)
{
    v8_heap_free(heap);
}

static bool name(const RuntimeFrame *frame, FrameNames *names)
{
    if (frame->value != V8_FRAME_REGEXP && frame->value != V8_FRAME_WASM)
        return frame->attached && v8_heap_name(frame->attached, frame->value, frame->detail, names);
    frame_names_add(names, frame->value == V8_FRAME_REGEXP ? "[regexp]" : "[wasm]", "", 0);
    return true;
}

const Runtime v8_runtime = {
    .frame_kind = FRAME_JAVASCRIPT,
    .has_lasting_names = true,
    .examine = examine,
    .attach = attach,
    .detach = detach,
    .name = name,
};
