/* Confines the indexer's child, in case a crafted file takes control of it. Neither step can be undone. */
#pragma once

#include <stdint.h>

/* Bounds the process's own memory, which leaves out mapped files, and the size of what it writes. */
void sandbox_limit_memory(uint64_t bytes);

/* Leaves the process only what computing needs: no opening of files, no sockets, no programs, no signals. */
void sandbox_forbid_system_calls(void);
