/* The input is tried as whole tables, and behind valid headers, which the fuzzer would seldom find. */
#include "sampler/unwind/cfi.h"
#include "sampler/unwind/readers.h"

static void read_behind(const void *start, size_t start_size, const uint8_t *data, size_t size,
                        void (*read)(Cursor, uint64_t, UnwindTable *), UnwindTable *table)
{
    g_autoptr(GByteArray) bytes = g_byte_array_append(g_byte_array_new(), start, start_size);
    g_byte_array_append(bytes, data, size);
    read(cursor_new(bytes->data, bytes->len), 0x1000, table);
}

static void count_name(const char *name, G_GNUC_UNUSED uint64_t start, G_GNUC_UNUSED uint64_t end, void *bytes)
{
    *(size_t *)bytes += strlen(name);
}

static void read_go(Cursor section, uint64_t text, UnwindTable *table)
{
    go_frames_read(section, text, table);
    go_visit_stack_switches(section, text, count_name, &(size_t){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t cie[] = {20, 0,    0,  0, 0,    0,  0, 0, 1,    'z', 'R', 0,
                                  1,  0x78, 16, 1, 0x1b, 12, 7, 8, 0x90, 1,   0,   0};
    static const uint64_t go_header[] = {0xfffffff1, 4, 0, 0, 64, 0, 0, 64, 72};
    g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(ElfSegment));
    g_array_append_vals(segments, &(ElfSegment){0, 0, 1ULL << 40}, 1);
    ElfImage image = {.segments = segments};
    g_autoptr(UnwindTable) table = unwind_table_new(&image);

    Cursor input = cursor_new(data, size);
    eh_frame_find(input, 0x1000);
    eh_frame_read(input, 0x1000, table);
    read_behind(cie, sizeof cie, data, size, eh_frame_read, table);
    read_behind(go_header, sizeof go_header, data, size, read_go, table);
    cfi_run(&(CfiCommon){.code_factor = 1, .data_factor = -8, .initial.return_place = -8}, input, 0x1000, 0x100000,
            table);

    unwind_table_finish(table);
    const UnwindRow *rows = (const UnwindRow *)table->rows->data;
    g_assert(rows[0].offset == 0);
    for (guint i = 1; i < table->rows->len; i++)
        g_assert(rows[i].offset > rows[i - 1].offset && rows[i].rule < table->rules->len);
    return 0;
}
