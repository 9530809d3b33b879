/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What both halves of the CPython module know. */
#pragma once

#include <linux/types.h>

/* Offsets in CPython's structures that differ between versions. 0 stands for a field that a version lacks, where the
 * comment says so. A CFrame is a small record that each call of the eval loop keeps on the C stack, until 3.12. */
typedef struct {
    __u16 first_interpreter; /* in _PyRuntime */
    __u16 next_interpreter, first_thread;
    __u8 minor;
    __u8 thread_id, thread_frame /* or 0 */, thread_cframe /* or 0 */;
    __u8 cframe_previous, cframe_frame;
    __u8 frame_previous, frame_code;
    __u8 frame_instruction; /* a pointer; in 3.10, an index */
    __u8 frame_owner /* or 0 */, frame_is_entry /* or 0 */;
    __u8 code_first_line, code_file, code_name, code_lines;
    __u8 code_version /* or 0 */, code_first_traceable /* or 0 */, code_instructions /* or 0 */;
    __u8 ascii_header, compact_header; /* the sizes of a string's two kinds of header */
} PythonLayout;

/* The same in every version. */
enum {
    PY_OBJECT_TYPE = 8,
    PY_OBJECT_LENGTH = 16,
    PY_TYPE_NAME = 24,
    PY_BYTES_DATA = 32,
    PY_TEXT_STATE = 32,
    PY_TEXT_WIDTH_SHIFT = 2,
    PY_TEXT_IS_COMPACT = 0x20,
    PY_TEXT_IS_ASCII = 0x40,
    PY_THREAD_NEXT = 8,
    PY_THREAD_INTERPRETER = 16,
    PY_OWNED_BY_GENERATOR = 1,
    /* This or more: from 3.12 on, the frame on the C stack that each call of the eval loop starts with. */
    PY_OWNED_BY_LOOP = 3,
    PY_INSTRUCTION_BYTES = 2,
};

enum { PYTHON_MAX_SEGMENTS = 4 };

typedef struct {
    PythonLayout layout;
    struct {
        __u64 offset;   /* in the file; ascending */
        __u64 distance; /* from where offset 0 would be if the file were mapped like this segment, to _PyRuntime */
    } segments[PYTHON_MAX_SEGMENTS];
    __u32 segment_count;
} PythonFacts;

/* A frame's value is the key of its code object, or 0 if that could not be read. The keys of its notes are that plus
 * one of these, and for text plus the width of a character too. */
enum { PYTHON_NOTE_NAME = 0, PYTHON_NOTE_FILE = 8, PYTHON_NOTE_LINES_3_10 = 16, PYTHON_NOTE_LINES };

/* A frame's detail is its code's first line, and then in these bits the index of its instruction. */
enum { PYTHON_INDEX_BITS = 26, PYTHON_INDEX_MASK = (1 << PYTHON_INDEX_BITS) - 1 };
