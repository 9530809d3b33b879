/* The tables in which HotSpot describes its own types to debuggers (vmStructs.cpp). */
#pragma once

#include "sampler/runtimes/hotspot/jvm.h"

/* The run-time address of one of libjvm's exported variables, or 0. */
typedef uint64_t JvmSymbolFinder(void *data, const char *name);

/* Maps "Type::field" to its offset, or if it is static its address, and "Type" to its size; each a uint64_t. It holds
 * only the types in that NULL-terminated list, and is empty until the library has been initialized. */
GHashTable *vm_structs_read(const Jvm *jvm, JvmSymbolFinder *find, void *data, const char *const *types);
