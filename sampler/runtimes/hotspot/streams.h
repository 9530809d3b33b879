/* HotSpot's compressed integers (unsigned5.hpp), and the tables of lines that are made of them. */
#pragma once

#include "base/cursor.h"

bool jvm_stream_number(Cursor *stream, uint32_t version, uint32_t *number);
/* The line of a bytecode, or 0 if the table has none. Leaves the cursor after the table. */
uint32_t jvm_stream_line(Cursor *table, uint32_t version, uint32_t bytecode_index);
