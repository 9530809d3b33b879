#include "sampler/work/probe_site.h"

#include <Zydis/Zydis.h>
#include <unistd.h>

#include "sampler/architecture.h"
#include "sampler/unwind/readers.h"

enum { MAX_DECODED_BYTES = 1 << 20, RETURN_ADDRESS_BYTES = 8 };

/* The row of the unwind table that holds the offset begins at an instruction. */
static bool find_row_start(int fd, const ElfImage *image, uint64_t offset, uint64_t *start)
{
    g_autoptr(UnwindTable) table = unwind_table_compile(fd, image);
    const UnwindRow *row = NULL;
    for (guint i = 0; i < table->rows->len && g_array_index(table->rows, UnwindRow, i).offset <= offset; i++)
        row = &g_array_index(table->rows, UnwindRow, i);
    if (!row)
        return false;
    const UnwindRule *rule = &g_array_index(table->rules, UnwindRule, row->rule);
    *start = row->offset;
    return rule->kind == RULE_REGISTER && rule->base == DWARF_RSP && rule->offset == RETURN_ADDRESS_BYTES;
}

static bool decode_up_to(int fd, uint64_t start, uint64_t offset, ZydisDecodedInstruction *instruction)
{
    size_t distance = offset - start;
    if (distance > MAX_DECODED_BYTES)
        return false;
    g_autofree uint8_t *code = g_malloc(distance + ZYDIS_MAX_INSTRUCTION_LENGTH);
    ssize_t size = pread(fd, code, distance + ZYDIS_MAX_INSTRUCTION_LENGTH, (off_t)start);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (size_t at = 0; at <= distance && (ssize_t)at < size; at += instruction->length) {
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code + at, size - at, instruction)))
            return false;
        if (at == distance)
            return true;
    }
    return false;
}

bool probe_site_find(int fd, uint64_t address, ProbeSite *site, GError **error)
{
    if (!architecture_require_x86("counts of a function's calls", error))
        return false;
    g_autoptr(ElfImage) image = elf_image_from_fd(fd, error);
    if (!image)
        return false;
    uint64_t start;
    ZydisDecodedInstruction first;
    if (!elf_image_offset_of(image, address, &site->offset) || !find_row_start(fd, image, site->offset, &start) ||
        !decode_up_to(fd, start, site->offset, &first))
        return error_fail(error, ANNEAL_ERROR_INVALID, "build it with unwind tables, and register its own debug info",
                          "the program's unwind table shows no function at 0x%" G_GINT64_MODIFIER "x", address);
    bool pushes_register = first.mnemonic == ZYDIS_MNEMONIC_PUSH && (first.opcode & ~7) == 0x50;
    site->is_emulated = pushes_register || (first.raw.imm[0].is_relative && first.meta.branch_type);
    return true;
}
