/* The records of .eh_frame, as the Linux Standard Base describes them under "Exception Frames". */
#include <dwarf.h>
#include <string.h>

#include "sampler/unwind/cfi.h"
#include "sampler/unwind/readers.h"

enum { FORMAT_BITS = 0x0f, RELATIVE_BITS = 0x70, MAX_CIES = 1 << 16 };

typedef struct {
    CfiCommon common;
    uint8_t pointer_encoding;
    bool has_data, is_signal_frame;
} Cie;

/* origin plus a position in memory is the address that the position is loaded at. */
static bool read_pointer(Cursor *cur, uint8_t encoding, uint64_t origin, uint64_t *value)
{
    uint64_t here = origin + (uintptr_t)cur->at;
    uint32_t word = 0;
    bool ok;
    switch (encoding & FORMAT_BITS) {
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        ok = cursor_u32(cur, &word, NULL);
        *value = encoding & DW_EH_PE_signed ? (uint64_t)(int32_t)word : word;
        break;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        ok = cursor_u64(cur, value, NULL);
        break;
    default:
        return false;
    }
    if (ok && (encoding & RELATIVE_BITS) == DW_EH_PE_pcrel)
        *value += here;
    return ok && (encoding & RELATIVE_BITS) <= DW_EH_PE_pcrel;
}

static bool read_augmentation_data(Cursor *record, Cursor *data)
{
    uint64_t size;
    return cursor_uleb128(record, &size, NULL) && cursor_slice(record, size, data, NULL);
}

static bool read_augmentation(Cie *cie, Cursor *record, const char *letters)
{
    Cursor data;
    cie->has_data = *letters == 'z';
    if (!cie->has_data || !read_augmentation_data(record, &data))
        return !*letters;
    for (const char *letter = letters + 1; *letter; letter++) {
        uint8_t encoding = 0;
        uint64_t personality;
        if (*letter == 'S')
            cie->is_signal_frame = true;
        else if (!strchr("RLP", *letter) || !cursor_u8(&data, &encoding, NULL) ||
                 (*letter == 'P' && !read_pointer(&data, encoding & FORMAT_BITS, 0, &personality)))
            return false;
        if (*letter == 'R')
            cie->pointer_encoding = encoding;
    }
    return true;
}

static bool read_cie(Cie *cie, Cursor record)
{
    uint8_t version;
    const char *augmentation;
    uint64_t return_register;
    return cursor_u8(&record, &version, NULL) && (version == 1 || version == 3) &&
           cursor_string(&record, &augmentation, NULL) && cursor_uleb128(&record, &cie->common.code_factor, NULL) &&
           cursor_sleb128(&record, &cie->common.data_factor, NULL) && cursor_uleb128(&record, &return_register, NULL) &&
           return_register == DWARF_RIP && read_augmentation(cie, &record, augmentation) &&
           cfi_run_initial(&cie->common, record);
}

static void read_fde(const Cie *cie, Cursor record, uint64_t origin, UnwindTable *table)
{
    uint64_t start, size;
    Cursor data;
    if (!read_pointer(&record, cie->pointer_encoding, origin, &start) ||
        !read_pointer(&record, cie->pointer_encoding & FORMAT_BITS, 0, &size) || size == 0 ||
        size > UINT64_MAX - start || (cie->has_data && !read_augmentation_data(&record, &data)))
        return;
    if (cie->is_signal_frame) {
        unwind_table_add(table, start, (UnwindRule){.kind = RULE_SIGNAL});
        unwind_table_end(table, start + size);
    } else {
        cfi_run(&cie->common, record, start, start + size, table);
    }
}

void eh_frame_read(Cursor section, uint64_t address, UnwindTable *table)
{
    g_autoptr(GHashTable) cies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (;;) {
        size_t offset = cursor_offset(&section);
        uint32_t length, back_to_cie;
        Cursor record;
        if (!cursor_u32(&section, &length, NULL) || !cursor_slice(&section, length, &record, NULL) ||
            !cursor_u32(&record, &back_to_cie, NULL))
            return;
        if (back_to_cie == 0) {
            Cie cie = {0};
            if (g_hash_table_size(cies) < MAX_CIES && read_cie(&cie, record))
                g_hash_table_insert(cies, GSIZE_TO_POINTER(offset), g_memdup2(&cie, sizeof cie));
            continue;
        }
        const Cie *cie = g_hash_table_lookup(cies, GSIZE_TO_POINTER(offset + sizeof length - back_to_cie));
        if (cie)
            read_fde(cie, record, address - (uintptr_t)section.start, table);
    }
}

uint64_t eh_frame_find(Cursor header, uint64_t address)
{
    const uint8_t *fields; /* a version, then three encodings, of which the first is this pointer's */
    uint64_t found;
    bool ok = cursor_take(&header, 4, &fields, NULL) && fields[0] == 1 &&
              read_pointer(&header, fields[1], address - (uintptr_t)header.start, &found);
    return ok ? found : 0;
}
