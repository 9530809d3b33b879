/* Opening ELF files with libelf, and finding their sections. */
#pragma once

#include <gelf.h>

#include "base/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* Each borrows its input for the life of the result, and fails unless it is an ELF file. */
Elf *elf_file_from_fd(int fd, GError **error);
Elf *elf_file_from_memory(const void *data, size_t size, GError **error);

/* Opens a regular file for reading, without waiting on a pipe or a device. Returns -1 on failure. */
int elf_file_open_path(const char *path, GError **error);

/* Steps *section, which starts as NULL, to the next one. Returns its name, or NULL after the last. */
const char *elf_file_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header);
/* The first section of that name which has bytes in the file, or NULL. */
Elf_Scn *elf_file_section(Elf *elf, const char *name);

/* Whether this is a separate debug file, which describes code without holding it. */
bool elf_file_lacks_code(Elf *elf);
