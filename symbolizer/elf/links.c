#include "symbolizer/elf/links.h"

#include <libdeflate.h>

#include "base/elf_identity.h"

bool elf_links_debug_file(const ElfInput *input, const char **name, uint32_t *crc)
{
    Cursor link = elf_input_raw_named(input, ".gnu_debuglink");
    return cursor_string(&link, name, NULL) && cursor_take(&link, -cursor_offset(&link) % 4, NULL, NULL) &&
           cursor_u32(&link, crc, NULL);
}

bool elf_links_crc_matches(const ElfInput *input, uint32_t crc)
{
    return libdeflate_crc32(0, g_bytes_get_data(input->bytes, NULL), g_bytes_get_size(input->bytes)) == crc;
}

/* DWARF 5, section 7.3.6. Both files have the section; the checksum joins them. */
static bool read_debug_sup(const ElfInput *input, bool of_alt_file, const char **path, BuildId *id)
{
    Cursor sup = elf_input_raw_named(input, ".debug_sup");
    uint16_t version;
    uint8_t is_supplementary;
    uint64_t size;
    const uint8_t *checksum;
    return cursor_u16(&sup, &version, NULL) && cursor_u8(&sup, &is_supplementary, NULL) &&
           is_supplementary == of_alt_file && cursor_string(&sup, path, NULL) && cursor_uleb128(&sup, &size, NULL) &&
           cursor_take(&sup, size, &checksum, NULL) && build_id_from_bytes(id, checksum, size, NULL);
}

bool elf_links_alt_file(const ElfInput *input, const char **path, BuildId *id)
{
    /* strip leaves the link behind. */
    if (!elf_input_has(input, ".debug_info"))
        return false;
    Cursor link = elf_input_raw_named(input, ".gnu_debugaltlink");
    return (cursor_string(&link, path, NULL) && build_id_from_bytes(id, link.at, cursor_remaining(&link), NULL)) ||
           read_debug_sup(input, false, path, id);
}

bool elf_links_is_alt_file(const ElfInput *input, const BuildId *id)
{
    BuildId own;
    const char *path;
    return (read_debug_sup(input, true, &path, &own) || elf_identity_gnu(input->elf, &own)) && build_id_equal(&own, id);
}
