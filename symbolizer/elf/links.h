/* The sections by which an ELF file points to others. */
#pragma once

#include "base/build_id.h"
#include "symbolizer/elf/input.h"

/* .gnu_debuglink: the base name and CRC-32 of the separate debug file. */
bool elf_links_debug_file(const ElfInput *input, const char **name, uint32_t *crc);
bool elf_links_crc_matches(const ElfInput *input, uint32_t crc);

/* .gnu_debugaltlink or DWARF 5's .debug_sup: the file in which dwz put what several debug files share. */
bool elf_links_alt_file(const ElfInput *input, const char **path, BuildId *id);
/* Whether input is the alt file with that id. */
bool elf_links_is_alt_file(const ElfInput *input, const BuildId *id);
