/* `anneal symbolize` without its server side, so that cli/front.c can run it without loading the HTTP libraries. */
#pragma once

#include "symbolizer/sym_printer.h"

typedef struct {
    char *binary, *debug;
    SymPrintOptions print;
    char **requests; /* from the command line; NULL to read standard input */
} SymbolizeOptions;

void symbolize_options_clear(SymbolizeOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SymbolizeOptions, symbolize_options_clear)

/* If argv[0] holds "addr2line", that program's defaults apply. group, which is consumed, may be NULL. */
bool symbolize_parse(SymbolizeOptions *options, GOptionGroup *group, int argc, char **argv, GError **error);

enum { SYMBOLIZE_PARTS = 4 };

/* Appends the answers to some whole lines of requests. The parts of out are printed in order, so that each can be
 * filled by a thread of its own. */
typedef bool SymbolizeFunc(void *data, const char *lines, size_t length, GString *out[SYMBOLIZE_PARTS], GError **error);

/* Gives answer up to chunk_bytes of requests at a time, and prints each result before it waits for more. */
bool symbolize_stream(const SymbolizeOptions *options, size_t chunk_bytes, SymbolizeFunc *answer, void *data,
                      GError **error);

/* Answers from files on this machine. */
bool symbolize_locally(const SymbolizeOptions *options, GError **error);
