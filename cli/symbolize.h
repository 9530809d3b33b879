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

typedef struct {
    /* Appends the answers to some whole lines of requests. worker is below threads. */
    bool (*answer)(void *data, unsigned worker, const char *lines, size_t length, GString *out, GError **error);
    void *data;
    size_t chunk_bytes; /* about the most that answer gets at once */
    unsigned threads;
} Answerer;

/* Prints the answers to the requests in order, each as soon as it is known. */
bool symbolize_stream(const SymbolizeOptions *options, const Answerer *answerer, GError **error);

/* Answers from files on this machine. */
bool symbolize_locally(const SymbolizeOptions *options, GError **error);
