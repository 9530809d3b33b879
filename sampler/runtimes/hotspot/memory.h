/* A JVM's memory, read in blocks of which the last few are kept. What is needed together mostly lies together, and a
 * read of a block costs little more than one of a word. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Reads all or nothing. */
typedef bool JvmReader(void *source, uint64_t address, void *to, size_t size);

typedef struct JvmMemory JvmMemory;

JvmMemory *jvm_memory_new(JvmReader *read, void *source);
void jvm_memory_free(JvmMemory *memory);

bool jvm_memory_read(JvmMemory *memory, uint64_t address, void *to, size_t size);
/* Reads what is there now. */
bool jvm_memory_read_anew(JvmMemory *memory, uint64_t address, void *to, size_t size);
/* Makes later reads give nothing from before that time, by CLOCK_MONOTONIC. Returns a time no earlier, of which that
 * is true too. */
uint64_t jvm_memory_forget_before(JvmMemory *memory, uint64_t time_ns);
