#include "sym_fuzz.h"

#include <stdlib.h>

#include "symbolizer/index_build.h"
#include "symbolizer/sym_check.h"
#include "symbolizer/sym_printer.h"

GBytes *sym_fuzz_damage(GBytes *sound, size_t first, const uint8_t *edits, size_t size)
{
    size_t length = g_bytes_get_size(sound);
    uint8_t *copy = g_memdup2(g_bytes_get_data(sound, NULL), length);
    for (size_t i = 0; i + 4 <= size; i += 4)
        copy[first + (edits[i] | edits[i + 1] << 8 | edits[i + 2] << 16) % (length - first)] = edits[i + 3];
    return g_bytes_new_take(copy, length);
}

GBytes *sym_fuzz_seed(const char *name)
{
    g_autofree char *path = g_build_filename(SEED_DIRECTORY, name, NULL);
    char *bytes;
    size_t size;
    if (!g_file_get_contents(path, &bytes, &size, NULL))
        abort();
    return g_bytes_new_take(bytes, size);
}

GBytes *sym_fuzz_index(GBytes *first, GBytes *second)
{
    InputBudget budget = {.inflate_bytes = 1 << 20, .threads = 1};
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func((GDestroyNotify)elf_input_free);
    GBytes *files[] = {first, second};
    for (size_t i = 0; i < G_N_ELEMENTS(files) && files[i]; i++) {
        g_ptr_array_add(inputs, elf_input_new("file", files[i], &budget, NULL));
        if (!inputs->pdata[i])
            return NULL;
    }
    char *bytes;
    size_t size;
    FILE *out = open_memstream(&bytes, &size);
    bool built = index_build(inputs, out, NULL);
    fclose(out);
    g_autoptr(GBytes) index = g_bytes_new_with_free_func(bytes, size, free, bytes);
    return built ? g_steal_pointer(&index) : NULL;
}

void sym_fuzz_read_all(const SymIndex *index)
{
    enum { MOST = 300 };
    g_array_unref(sym_check(sym_index_info(index)));
    g_autoptr(GString) text = g_string_new(NULL);
    SymSpan span = {0};
    for (int i = 0; i < MOST && span.end < UINT64_MAX; i++) {
        uint64_t address = span.end;
        SymFrame frames[SYM_MAX_FRAMES];
        sym_index_lookup(index, address, frames, &span);
        if (span.end <= address)
            abort();
        g_autoptr(SymPrinter) printer = sym_printer_new(index, &(SymPrintOptions){.style = i % 4, .basenames = i % 3});
        sym_printer_append(printer, address, g_string_truncate(text, 0));
    }
    for (size_t i = 0, found; i < MIN(sym_index_piece_count(index), MOST); i++)
        sym_index_find_piece(index, sym_index_piece(index, i).begin, &found);
}
