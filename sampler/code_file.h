/* A file whose code is being sampled, held open so that it can outlive its process and its path. */
#pragma once

#include <bpf_shared.h>

#include "base/elf_image.h"

typedef struct CodeFile CodeFile;

/* Opens exactly the file that the record describes. One that cannot be used is still returned, with a problem. */
CodeFile *code_file_open(const FileRecord *record);
CodeFile *code_file_open_vdso(void);
void code_file_free(CodeFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeFile, code_file_free)

/* NULL, or why samples in it must be dropped: a static phrase. Down to code_file_check_range, the rest
 * need a file with no problem. */
const char *code_file_problem(const CodeFile *file);
const BuildId *code_file_id(const CodeFile *file);
const ElfImage *code_file_image(const CodeFile *file);
int code_file_fd(const CodeFile *file);
/* What makes a Location's offset a file offset: 0, but for code that was moved to huge pages. */
uint32_t code_file_bias(const CodeFile *file);
/* The ELF virtual address of a Location's offset; 0 outside the executable segments. */
uint64_t code_file_address(const CodeFile *file, uint32_t offset);

/* The bytes last read, starting as zeros. Code is read, not mapped: a file may be cut short at any time, and its
 * pages would count as our memory. */
typedef struct {
    const CodeFile *file;
    uint64_t offset;
    size_t size;
    uint8_t bytes[4096];
} CodeBuffer;

/* If the file's own bytes from first to last are whole instructions, of which only the last must branch, returns that
 * one's length; otherwise 0. Quickest when called in order of offset. */
unsigned code_file_check_range(const CodeFile *file, CodeBuffer *buffer, uint32_t first, uint32_t last);

const char *code_file_path(const CodeFile *file);
const FileKey *code_file_key(const CodeFile *file);
/* Whether opening it failed in a way that another process with the same file might not. */
bool code_file_was_missed(const CodeFile *file);
