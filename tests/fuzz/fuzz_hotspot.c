/* The tables of types are those of a real libjvm, which the input damages. The JVM's other memory is the input,
 * repeated so that every pointer leads somewhere, with just enough of an nmethod planted in it to be believed. */
#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/cursor.h"
#include "sampler/runtimes/hotspot/frames.h"
#include "sampler/runtimes/hotspot/layout.h"
#include "sampler/runtimes/hotspot/method.h"

enum { IMAGE_BYTES = 4096, PCS = 64, SCOPES = 256, METADATA = 512, METHOD = 1024, NMETHOD = 3072, COMPILE_ID = 7 };

static void *library;
static Jvm real;

static uint64_t find_symbol(G_GNUC_UNUSED void *data, const char *name)
{
    return (uint64_t)dlsym(library, name);
}

/* Each read takes three bytes of the input: a place in what was read, and a change to it. */
static bool read_damaged(void *source, uint64_t address, void *to, size_t size)
{
    if (process_vm_readv(getpid(), &(struct iovec){to, size}, 1, &(struct iovec){(void *)address, size}, 1, 0) < 0)
        return false;
    uint16_t place;
    uint8_t change;
    if (cursor_u16(source, &place, NULL) && cursor_u8(source, &change, NULL))
        ((uint8_t *)to)[place % size] ^= change;
    return true;
}

static Jvm learn(Cursor damage)
{
    Jvm jvm = {.memory = jvm_memory_new(read_damaged, &damage)};
    g_autoptr(GError) error = NULL;
    jvm_learn_layout(&jvm, find_symbol, NULL, &error);
    g_clear_pointer(&jvm.memory, jvm_memory_free);
    return error || !jvm.pc_desc_size ? real : jvm;
}

static bool read_image(void *image, uint64_t address, void *to, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (address + done) % IMAGE_BYTES;
        part = MIN(size - done, IMAGE_BYTES - offset);
        memcpy((uint8_t *)to + done, (uint8_t *)image + offset, part);
    }
    return true;
}

static void plant(uint8_t *image, uint32_t offset, uint64_t value, size_t size)
{
    memcpy(image + offset, &value, size);
}

static void plant_nmethod(const Jvm *jvm, uint8_t *image, bool with_tables)
{
    plant(image, NMETHOD - jvm->facts.block_size + jvm->block_used, 1, 1);
    plant(image, NMETHOD + jvm->facts.header_size, jvm->facts.nmethod_size, 2);
    plant(image, NMETHOD + jvm->method, IMAGE_BYTES + METHOD, 8);
    plant(image, METADATA, IMAGE_BYTES + METHOD, 8);
    if (with_tables) {
        /* In this order, as in the JVM: metadata, scopes, and then the rows. */
        plant(image, NMETHOD + jvm->metadata, IMAGE_BYTES + METADATA - NMETHOD, 4);
        plant(image, NMETHOD + jvm->scopes, 2 * IMAGE_BYTES + SCOPES, 8);
        plant(image, NMETHOD + jvm->pcs, 3 * IMAGE_BYTES + PCS - NMETHOD, 4);
        plant(image, NMETHOD + jvm->dependencies, 3 * IMAGE_BYTES + SCOPES - NMETHOD, 4);
        for (uint32_t row = 0; row < (SCOPES - PCS) / 16; row++) {
            plant(image, PCS + row * jvm->pc_desc_size + jvm->pc_offset, row * 32 - 1, 4);
            plant(image, PCS + row * jvm->pc_desc_size + jvm->pc_scope, row, 4);
        }
    }
    plant(image, NMETHOD + jvm->facts.compile_id, COMPILE_ID, 4);
}

static void name_frames(const Jvm *jvm, uint8_t offset)
{
    static FrameNames names;
    g_autoptr(GString) text = names.text = g_string_new(NULL);
    names.record.depth = 0;
    g_autoptr(JavaFrames) frames = java_frames_new(jvm);
    g_autofree JavaMethod *method = java_method_read(jvm, IMAGE_BYTES + METHOD);
    RuntimeFrame interpreted = {.detail = HOTSPOT_DETAIL(HOTSPOT_INTERPRETED, IMAGE_BYTES + METHOD),
                                .value = (method ? method->fingerprint : 0) + offset};
    g_assert(java_frames_name(frames, &interpreted, &names) == (method != NULL));
    interpreted.value ^= 1ULL << 40;
    g_assert(!java_frames_name(frames, &interpreted, &names));

    RuntimeFrame compiled = {.detail = HOTSPOT_DETAIL(HOTSPOT_COMPILED, NMETHOD),
                             .value = (uint64_t)COMPILE_ID << 32 | offset};
    java_frames_name(frames, &compiled, &names);
    java_frames_limit(frames, 0);
    compiled.value += 1ULL << 32;
    g_assert(!java_frames_name(frames, &compiled, &names));
    java_frames_name(frames, &(RuntimeFrame){.detail = HOTSPOT_DETAIL(HOTSPOT_STUB, IMAGE_BYTES)}, &names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!library) {
        library = dlopen("/usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so", RTLD_LAZY);
        g_assert(library);
        real = learn(cursor_new("", 0));
        g_assert(real.version == 17);
    }
    if (size < 3)
        return 0;
    uint8_t choices = data[0], offset = data[1], image[IMAGE_BYTES];
    data += 2;
    size -= 2;
    for (size_t at = 0; at < sizeof image; at += size)
        memcpy(image + at, data, MIN(size, sizeof image - at));

    Jvm jvm = choices < 255 ? real : learn(cursor_new(data, size));
    jvm.version = choices & 1 ? 25 : 17;
    jvm.facts.blobs_hold_offsets = choices % 8 == 7;
    plant_nmethod(&jvm, image, choices & 24);
    jvm.memory = jvm_memory_new(read_image, image);
    name_frames(&jvm, offset);
    jvm_memory_free(jvm.memory);
    return 0;
}
