#include "pgo/recording/code.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "base/cursor.h"
#include "base/elf_identity.h"
#include "wire/counts.h"

Code *code_open(const char *path, GError **error)
{
    g_autoptr(Code) code = g_new0(Code, 1);
    code->image = elf_image_from_path(path, error);
    code->file = code->image ? g_mapped_file_new(path, false, error) : NULL;
    if (!code->file)
        return NULL;
    g_autoptr(Elf) elf =
        elf_file_from_memory(g_mapped_file_get_contents(code->file), g_mapped_file_get_length(code->file), error);
    if (!elf)
        return NULL;
    if (elf_file_lacks_code(elf) || !code->image->segments->len) {
        error_set(error, ANNEAL_ERROR_INVALID, "give the program itself as --binary, and its debug file as --debug",
                  "%s holds no machine code", path);
        return NULL;
    }
    if (!elf_identity_gnu(elf, &code->gnu_id))
        code->gnu_id = (BuildId){0};
    return g_steal_pointer(&code);
}

void code_free(Code *code)
{
    if (!code)
        return;
    g_clear_pointer(&code->image, elf_image_free);
    g_clear_pointer(&code->file, g_mapped_file_unref);
    g_free(code);
}

bool code_has_id(const Code *code, const BuildId *id)
{
    enum { PERF_ID_BYTES = 20 };
    return code->gnu_id.size && memcmp(code->gnu_id.bytes, id->bytes, PERF_ID_BYTES) == 0;
}

uint64_t code_address_of_offset(const Code *code, uint64_t offset)
{
    const ElfSegment *segment = elf_image_segment_at_offset(code->image, offset);
    return segment ? offset - segment->offset + segment->vaddr : 0;
}

/* From address to the end of its segment; empty if it is in none. */
static Cursor bytes_at(const Code *code, uint64_t address)
{
    Cursor file = cursor_new(g_mapped_file_get_contents(code->file), g_mapped_file_get_length(code->file)), rest;
    for (guint i = 0; i < code->image->segments->len; i++) {
        const ElfSegment *segment = &g_array_index(code->image->segments, ElfSegment, i);
        uint64_t into = address - segment->vaddr;
        if (into < segment->size && cursor_seek(&file, segment->offset + into, NULL) &&
            cursor_slice(&file, segment->size - into, &rest, NULL))
            return rest;
    }
    return cursor_new("", 0);
}

static bool decode_next(Cursor *bytes, ZydisDecodedInstruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
               ZydisDecoderDecodeInstruction(&decoder, NULL, bytes->at, cursor_remaining(bytes), instruction)) &&
           cursor_take(bytes, instruction->length, NULL, NULL);
}

uint32_t code_instruction_length(const Code *code, uint64_t address)
{
    Cursor bytes = bytes_at(code, address);
    ZydisDecodedInstruction instruction;
    if (cursor_at_end(&bytes))
        return 0;
    if (code->image->machine == EM_X86_64 && decode_next(&bytes, &instruction))
        return instruction.length;
    return code->image->machine == EM_AARCH64 ? 4 : 1;
}

bool code_runs_straight(const Code *code, uint64_t from, uint64_t to)
{
    Cursor bytes = bytes_at(code, from);
    if (to - from >= MIN(cursor_remaining(&bytes), COUNT_MAX_RANGE_BYTES))
        return false;
    if (code->image->machine != EM_X86_64)
        return true;
    ZydisDecodedInstruction instruction;
    while (cursor_offset(&bytes) <= to - from && decode_next(&bytes, &instruction)) {
        ZydisInstructionCategory kind = instruction.meta.category;
        bool always_branches =
            kind == ZYDIS_CATEGORY_UNCOND_BR || kind == ZYDIS_CATEGORY_CALL || kind == ZYDIS_CATEGORY_RET;
        if (cursor_offset(&bytes) - instruction.length == to - from)
            return always_branches || kind == ZYDIS_CATEGORY_COND_BR;
        if (always_branches)
            return false;
    }
    return false;
}
