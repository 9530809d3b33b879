/* Where a uprobe may go. One in the middle of an instruction would corrupt the program, so an address from the server
 * is believed only if the file itself bears it out. */
#pragma once

#include "base/elf_image.h"

typedef struct {
    uint64_t offset;  /* in the file */
    bool is_emulated; /* the kernel performs this instruction itself, and saves a second trap */
} ProbeSite;

/* Fails unless an instruction begins at that ELF address, with the stack as a call leaves it. */
bool probe_site_find(int fd, uint64_t address, ProbeSite *site, GError **error);
