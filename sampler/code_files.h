/* The open files, by the numbers that the kernel programs gave them. The vdso is always one. */
#pragma once

#include "sampler/code_file.h"

typedef struct CodeFiles CodeFiles;

CodeFiles *code_files_new(void);
void code_files_free(CodeFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeFiles, code_files_free)

/* Takes the file. */
void code_files_add(CodeFiles *files, uint32_t number, CodeFile *file);
/* Notes that the file is in use. NULL if there is none. */
const CodeFile *code_files_use(CodeFiles *files, uint32_t number);
/* How many were added since code_files_retire was last called. */
unsigned code_files_added(const CodeFiles *files);

typedef void FileVisitor(uint32_t number, const CodeFile *file, void *data);
/* Visits those that have no problem. */
void code_files_visit(const CodeFiles *files, FileVisitor *visit, void *data);
/* Tells retired of the files that went unused since the last call. Tells closing of those that were retired then, and
 * closes them, now that no sample that names them can still be on its way. */
void code_files_retire(CodeFiles *files, FileVisitor *retired, FileVisitor *closing, void *data);
