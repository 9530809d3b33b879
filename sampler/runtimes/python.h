/* CPython 3.10 to 3.14. All that it needs is in the file that holds the interpreter, so it attaches to no process. */
#pragma once

#include <bpf_runtimes/python_shared.h>

#include "base/cursor.h"
#include "sampler/runtimes/runtime.h"

extern const Runtime python_runtime;

/* The line of the instruction with that index, by a code object's co_linetable; 0 if it has none. */
uint32_t python_line(Cursor table, uint32_t first_line, uint32_t index);
uint32_t python_line_3_10(Cursor table, uint32_t first_line, uint32_t index);
