/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The part of python.c that reads a frame's code object. Its name, file and line table are sent as notes, so that the
 * frame can be named however soon the code or its process goes. */
#pragma once

#include "dispatch.h"
#include "python_shared.h"

enum { PHASE_START, PHASE_FIND_THREAD, PHASE_FIND_ANCHOR, PHASE_AWAIT_ANCHOR, PHASE_RECORD };
enum { MAX_TEXT_CHARACTERS = 1024, POINTER_TAG_BITS = 7, HASHED_TEXT_WORDS = 24, IS_SOURCE_PATH = 1 };

typedef struct {
    u8 phase;
    u8 native_end; /* the WalkEnd that stopped the native walk, if one has */
    u8 has_lost_frames;
    u16 frames;                /* passed in search of anchors */
    u16 interpreters, threads; /* searched so far */
    u64 runtime;               /* _PyRuntime, if a hint gave it */
    u64 interpreter;           /* the next to search */
    u64 thread, cframe, frame, anchor;
    struct {
        u64 sp, id; /* its stack pointer, and the record as it was before it */
        u16 depth;
        u8 is_cpython;
    } last;          /* native frame */
    u64 key, detail; /* of the frame that is being recorded */
    u64 name, file, lines;
    u64 hashed_file, file_hash;
} PythonState;

INLINE PythonState *python_state(Unwinder *u)
{
    return STATE_OF(PythonState, u, RUNTIME_PYTHON);
}

INLINE const PythonLayout *python_layout(Unwinder *u)
{
    return &FACTS_OF(PythonFacts, u, RUNTIME_PYTHON)->layout;
}

/* Reads a link of the chain that leads to the frames. */
INLINE bool read_link(Unwinder *u, u64 address, u32 size)
{
    bool ok = runtime_read(u, address, size);
    if (!ok && address >= PAGE_BYTES)
        python_state(u)->has_lost_frames = true;
    return ok;
}

INLINE bool read_frame(Unwinder *u, const PythonLayout *layout, u64 frame)
{
    return read_link(u, frame, layout->frame_owner ? layout->frame_owner + 1 : layout->frame_instruction + sizeof(u32));
}

/* By its name, since a program that embeds CPython can have moved PyCode_Type with a copy relocation. */
GLOBAL int python_is_code_type(Unwinder *u, u64 type)
{
    return u && runtime_read(u, type + PY_TYPE_NAME, sizeof(u64)) &&
           runtime_read(u, u->runtime.read.words[0], sizeof "code") &&
           (u->runtime.read.words[0] & 0xffffffffff) == ('c' | 'o' << 8 | 'd' << 16 | 'e' << 24);
}

typedef struct {
    u64 address, width, length;
} Text;

/* Of a very long string, its start. The width is 0 if it is no string. */
INLINE Text find_text(Unwinder *u, u64 object)
{
    const PythonLayout *layout = python_layout(u);
    if (!runtime_read(u, object, PY_TEXT_STATE + 1))
        return (Text){0};
    u8 flags = READ_FIELD(u8, u, PY_TEXT_STATE);
    u64 length = READ_FIELD(u64, u, PY_OBJECT_LENGTH);
    Text text = {object + layout->compact_header, flags >> PY_TEXT_WIDTH_SHIFT & 7,
                 length < MAX_TEXT_CHARACTERS ? length : MAX_TEXT_CHARACTERS};
    if (!(flags & PY_TEXT_IS_COMPACT))
        text.address = runtime_read(u, text.address, sizeof(u64)) ? u->runtime.read.words[0] : 0;
    else if (flags & PY_TEXT_IS_ASCII)
        text.address = object + layout->ascii_header;
    return text;
}

GLOBAL int python_send_text(Unwinder *u, u64 key, u64 object)
{
    Text text = u ? find_text(u, object) : (Text){0};
    return text.width && runtime_send_note(u, key + text.width, text.address, text.width * text.length);
}

/* Of its length and its end, where paths differ. It has IS_SOURCE_PATH if the text is like /PATH.py. */
GLOBAL u64 python_hash_text(Unwinder *u, u64 object)
{
    if (!u)
        return 0;
    Text text = find_text(u, object);
    u64 size = text.width * text.length,
        hashed = size < HASHED_TEXT_WORDS * sizeof(u64) ? size : HASHED_TEXT_WORDS * sizeof(u64);
    u->runtime.read.words[wrap(hashed / sizeof(u64), RUNTIME_READ_BYTES / sizeof(u64))] = 0;
    if (!runtime_read(u, text.address + size - hashed, hashed))
        return 0;
    u64 hash = size;
    for (u32 i = 0; i < HASHED_TEXT_WORDS && i * sizeof(u64) < hashed; i++)
        hash = hash_in(hash, u->runtime.read.words[i]);
    bool is_source =
        READ_FIELD(u8, u, 0) == '/' && READ_FIELD(u32, u, hashed - 3) << 8 == ('.' << 8 | 'p' << 16 | 'y' << 24);
    return hash << 1 | (is_source ? IS_SOURCE_PATH : 0);
}

GLOBAL int python_send_lines(Unwinder *u, u64 key, u64 object)
{
    return u && runtime_read(u, object + PY_OBJECT_LENGTH, sizeof(u64)) &&
           runtime_send_note(u, key + (python_layout(u)->minor == 10 ? PYTHON_NOTE_LINES_3_10 : PYTHON_NOTE_LINES),
                             object + PY_BYTES_DATA, u->runtime.read.words[0]);
}

/* Code that is made and freed over and over gets the same addresses each time. From 3.12 on, a serial number tells it
 * apart; before that only its text does. In a source file, the line says which function it is, and that saves a read.
 */
INLINE u64 key_of_code(Unwinder *u, PythonState *state, const PythonLayout *layout, u64 code)
{
    u32 version = layout->code_version ? READ_FIELD(u32, u, layout->code_version) : 0;
    u64 key = hash_in(hash_in(hash_in(u->runtime.process, code), state->file), state->lines);
    if (version)
        return hash_in(key, version);
    if (state->file != state->hashed_file) {
        state->hashed_file = state->file;
        state->file_hash = python_hash_text(u, state->file);
    }
    key = hash_in(hash_in(key ^ state->file_hash, state->name), state->detail >> PYTHON_INDEX_BITS);
    return state->file_hash & IS_SOURCE_PATH ? key : hash_in(key, python_hash_text(u, state->name));
}

/* Takes the frame that was last read, and sets state->key and detail if it can. Returns false for a frame that
 * CPython's own tracebacks leave out, since it is still being set up or is a shim of the interpreter's. */
INLINE bool describe_code(Unwinder *u, PythonState *state, const PythonLayout *layout, u8 owner)
{
    u64 code = READ_FIELD(u64, u, layout->frame_code) & ~(u64)POINTER_TAG_BITS;
    s64 index = layout->code_instructions
                    ? (s64)(READ_FIELD(u64, u, layout->frame_instruction) - code - layout->code_instructions) >> 1
                    : READ_FIELD(s32, u, layout->frame_instruction);
    if (!runtime_read(u, code,
                      layout->code_instructions ? layout->code_instructions : layout->code_lines + sizeof(u64)))
        return true;
    if (layout->code_first_traceable && owner != PY_OWNED_BY_GENERATOR &&
        index < READ_FIELD(s32, u, layout->code_first_traceable))
        return false;
    u64 type = READ_FIELD(u64, u, PY_OBJECT_TYPE);
    state->name = READ_FIELD(u64, u, layout->code_name);
    state->file = READ_FIELD(u64, u, layout->code_file);
    state->lines = READ_FIELD(u64, u, layout->code_lines);
    state->detail = (u64)READ_FIELD(u32, u, layout->code_first_line) << PYTHON_INDEX_BITS | (index & PYTHON_INDEX_MASK);
    u64 key = hash_in(key_of_code(u, state, layout, code), type);
    if (!runtime_is_known(key)) {
        if (!python_is_code_type(u, type) || !python_send_text(u, key + PYTHON_NOTE_NAME, state->name) ||
            !python_send_text(u, key + PYTHON_NOTE_FILE, state->file) || !python_send_lines(u, key, state->lines))
            return true;
        runtime_mark_known(key);
    }
    state->key = key;
    return true;
}
