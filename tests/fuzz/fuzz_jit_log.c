/* The input is a perf map, or the records of a jitdump, and arrives in two parts. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "sampler/runtimes/jit/jit_log.h"

/* Makes loads and moves of it, at addresses that are close enough to meet. */
static void shape_records(uint8_t *data, size_t size)
{
    for (uint64_t words[8]; size >= sizeof words; data += sizeof words, size -= sizeof words) {
        memcpy(words, data, sizeof words);
        words[0] = words[0] % 2 | sizeof words << 32;
        for (int i = 1; i < 7; i++)
            words[i] %= 32;
        memcpy(data, words, sizeof words);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    g_autofree uint8_t *data = g_memdup2(size ? input : (const uint8_t *)"", MAX(size, 1));
    if (size % 6 == 1)
        shape_records(data, size);
    static const uint32_t header[10] = {0x4a695444, 1, sizeof header};
    g_auto(FileDescriptor) fd = memfd_create("log", 0);
    g_autoptr(CodeMap) map = code_map_new();
    JitLog log = {.format = size % 3 ? JIT_DUMP : JIT_PERF_MAP};
    g_assert(size % 3 != 1 || write(fd, header, sizeof header) > 0);
    g_assert(write(fd, data, size / 2) >= 0);
    jit_log_read(&log, fd, map, 100);
    g_assert(write(fd, data + size / 2, size - size / 2) >= 0);
    jit_log_read(&log, fd, map, 200);
    for (uint64_t address = 0; address < 256; address += 15) {
        const char *name = code_map_find(map, address, address);
        g_assert(!name || (*name && strlen(name) <= 512));
    }
    return 0;
}
