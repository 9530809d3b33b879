/* The running kernel's function names, from /proc/kallsyms, which has their addresses as KASLR placed them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct KernelSymbols KernelSymbols;

/* Reads nothing until a name is asked for. */
KernelSymbols *kernel_symbols_new(void);
void kernel_symbols_free(KernelSymbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelSymbols, kernel_symbols_free)

/* NULL if the kernel hides its addresses from us. Valid until the next call. */
const char *kernel_symbols_name(KernelSymbols *symbols, uint64_t address);
