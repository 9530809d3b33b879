/* A process chooses every byte of a code object's notes. Whatever they are, its frame's name keeps its three parts. */
#include <string.h>

#include "sampler/runtimes/python.h"

static void add_note(Notes *notes, uint64_t key, const uint8_t *data, size_t size)
{
    NoteRecord record = {.key = key, .size = MIN(size, NOTE_PART_BYTES)};
    memcpy(record.bytes, data, record.size);
    notes_add(notes, &record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { KEY = 1000, HEADER = 4 };
    if (size < HEADER)
        return 0;
    g_autoptr(Notes) notes = notes_new();
    add_note(notes, KEY + PYTHON_NOTE_NAME + (1U << data[0] % 3), data + HEADER, size - HEADER);
    add_note(notes, KEY + PYTHON_NOTE_FILE + (1U << data[1] % 3), data + HEADER, size - HEADER);
    add_note(notes, KEY + PYTHON_NOTE_LINES_3_10 + data[2] % 2, data + HEADER, size - HEADER);

    g_autoptr(GString) text = g_string_new(NULL);
    FrameNames names = {.text = text, .kind = FRAME_PYTHON};
    g_assert(python_runtime.name(&(RuntimeFrame){.detail = data[3], .value = KEY, .notes = notes}, &names));
    g_auto(GStrv) parts = g_strsplit(text->str, "\n", -1);
    SourcePlace place = source_place_of(text->str);
    g_assert(g_strv_length(parts) == 3 && place.function_length == strlen(parts[0]) &&
             place.file_length == strlen(parts[1]));
    return 0;
}
