/* The readers of unwind information. Damage costs only the functions that it touches. */
#pragma once

#include "base/cursor.h"
#include "base/elf_file.h"
#include "sampler/unwind/table.h"

enum { MAX_SECTION_BYTES = 128 << 20 };

/* A finished table for an x86-64 ELF file. It borrows image. */
UnwindTable *unwind_table_compile(int fd, const ElfImage *image);

/* address is where the section's first byte is loaded. */
void eh_frame_read(Cursor section, uint64_t address, UnwindTable *table);
/* Where .eh_frame is, by .eh_frame_hdr; 0 if that is damaged. */
uint64_t eh_frame_find(Cursor header, uint64_t address);

/* Finds Go's pclntab, and the text that the next two take. */
bool go_table_find(Elf *elf, GElf_Shdr *table, uint64_t *text);
/* Go's pclntab, from Go 1.18 on. text stands in if the table does not say where Go's code starts. */
void go_frames_read(Cursor section, uint64_t text, UnwindTable *table);
/* Visits the functions that set the stack pointer. False if the table is of no known format. */
typedef void GoSwitchVisitor(const char *name, uint64_t start, uint64_t end, void *data);
bool go_visit_stack_switches(Cursor section, uint64_t text, GoSwitchVisitor *visit, void *data);
