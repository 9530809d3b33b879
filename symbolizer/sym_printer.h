/* Writes lookups as text, quickly. A printer remembers the names it has written, so it serves one thread. */
#pragma once

#include "symbolizer/sym_index.h"

typedef enum {
    SYM_STYLE_LLVM, /* llvm-symbolizer's */
    SYM_STYLE_GNU,  /* addr2line's */
    SYM_STYLE_JSON, /* llvm-symbolizer's --output-style=JSON: an object a line */
} SymStyle;

/* All zero is what llvm-symbolizer prints by default. */
typedef struct {
    SymStyle style;
    bool no_functions, no_inlines, no_demangle;
    bool addresses, basenames, pretty;
    const char *module; /* JSON's ModuleName; may be NULL */
} SymPrintOptions;

typedef struct SymPrinter SymPrinter;

/* Borrows index and options->module. Making one is cheap. */
SymPrinter *sym_printer_new(const SymIndex *index, const SymPrintOptions *options);
void sym_printer_free(SymPrinter *printer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymPrinter, sym_printer_free)

void sym_printer_append(SymPrinter *printer, uint64_t address, GString *out);

/* Answers text that holds an address a line, as the standard input of `anneal symbolize` does. */
void sym_printer_append_lines(SymPrinter *printer, const char *text, size_t length, GString *out);
