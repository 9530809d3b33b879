/* The indexer's child process, and how its parent talks to it. */
#pragma once

#include "base/error.h"

/* The child's argv: this name, its bytes of memory and its number of threads. */
#define INDEXER_CHILD_NAME "anneal-indexer"
enum { INDEXER_CHILD_ARGUMENTS = 3 };

/* Its standard input holds the paths, each ended by a NUL, and its standard output is the index. A failure is told on
 * a pipe as a message and a remedy, each ended by a NUL, and by an exit status that holds the AnnealErrorCode. */
enum { INDEXER_REPORT_FD = 3, INDEXER_EXIT_OUT_OF_MEMORY = 9, INDEXER_EXIT_ERROR_BASE = 10 };

G_NORETURN void indexer_child_main(char **argv);
