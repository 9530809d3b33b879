/* Damages the tables of one Go function, into which another is inlined. */
#include <stdlib.h>

#include "sym_fuzz.h"
#include "symbolizer/code_unit.h"
#include "symbolizer/go/reader.h"

typedef struct {
    uint32_t functions[4], record[18], unit_files[1], tree[4];
    uint8_t pc_tables[20];
    char texts[12];
} Tables;

static const Tables sound = {
    .functions = {0, offsetof(Tables, record)},
    /* Files, lines, 3 pc tables and 4 data items; the third table is the inline index, and the fourth item the tree. */
    .record = {[5] = 1, [6] = 4, [7] = 3, [9] = 10, [10] = 4 << 24, [13] = 9},
    .tree = {0, 2, 0, 20},
    .pc_tables = {0, 2, 16, 0, 22, 8, 22, 8, 0, 0, 8, 2, 8, 0},
    .texts = "f\0g",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(&sound, sizeof sound);
    g_autoptr(GBytes) damaged = sym_fuzz_damage(bytes, 0, data, size);
    const Tables *tables = g_bytes_get_data(damaged, NULL);
    GoModule module = {
        .has_start_lines = size % 4 != 3,
        .instruction_size = 1,
        .function_count = 1,
        .text_address = 0x1000,
        .names = cursor_new(tables->texts, sizeof tables->texts),
        .files = cursor_new(tables->texts, sizeof tables->texts),
        .unit_files = cursor_new(tables->unit_files, sizeof tables->unit_files),
        .pc_tables = cursor_new(tables->pc_tables, sizeof tables->pc_tables),
        .functions = cursor_new(tables, sizeof *tables),
        .function_data = cursor_new(tables->tree, sizeof tables->tree),
    };
    g_autoptr(GPtrArray) units = g_ptr_array_new_with_free_func((GDestroyNotify)code_unit_free);
    go_tables_read(&module, 1, units);
    const CodeUnit *unit = units->pdata[0];
    if (size < 3 && unit->scopes->len != 3)
        abort(); /* the sound tables must give both functions */
    return 0;
}
