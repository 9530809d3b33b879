/* Writes lookups as text, in the forms of the tools that Anneal stands in for. */
#pragma once

#include "symbolizer/sym_index.h"

typedef enum {
    SYM_STYLE_LLVM,      /* llvm-symbolizer's */
    SYM_STYLE_GNU,       /* its --output-style=GNU */
    SYM_STYLE_JSON,      /* its --output-style=JSON: an object a line */
    SYM_STYLE_ADDR2LINE, /* GNU addr2line's, which also reads every address as hexadecimal */
} SymStyle;

/* All zero is what llvm-symbolizer prints by default. */
typedef struct {
    SymStyle style;
    bool no_functions, no_inlines, no_demangle;
    bool addresses, basenames, pretty;
    const char *module; /* JSON's ModuleName; may be NULL */
} SymPrintOptions;

/* Sets an option from a query parameter: style (llvm, gnu, json or addr2line, in either case), module, which is
 * borrowed, or one of functions, inlines, demangle, addresses, basenames and pretty (0 or 1). */
bool sym_print_options_set(SymPrintOptions *options, const char *name, const char *value, GError **error);
/* The parameters that sym_print_options_set takes, each after a '&'. */
char *sym_print_options_to_query(const SymPrintOptions *options);

/* A line of input: [CODE|DATA|FRAME] [MODULE] ADDRESS. Texts point into the line. */
typedef struct {
    enum { SYM_REQUEST_CODE, SYM_REQUEST_DATA, SYM_REQUEST_FRAME } kind;
    bool has_address;
    uint64_t address;
    const char *module, *word; /* word stands where the address should */
    size_t module_length, word_length;
} SymRequest;

/* Parses the first line of some text and steps past it. False at the end. */
bool sym_request_next(SymRequest *request, const char **text, size_t *length, SymStyle style);

typedef struct SymPrinter SymPrinter;

/* Borrows index, which may be NULL to answer that nothing is known, and options->module. Making one is cheap,
 * and it serves one thread. */
SymPrinter *sym_printer_new(const SymIndex *index, const SymPrintOptions *options);
void sym_printer_free(SymPrinter *printer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymPrinter, sym_printer_free)

void sym_printer_append(SymPrinter *printer, uint64_t address, GString *out);
void sym_printer_append_request(SymPrinter *printer, const SymRequest *request, GString *out);

/* Answers text that holds a request a line, as the standard input of `anneal symbolize` does. */
void sym_printer_append_lines(SymPrinter *printer, const char *text, size_t length, GString *out);
