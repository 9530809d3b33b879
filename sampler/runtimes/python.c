#include "sampler/runtimes/python.h"

#include <string.h>

#include "sampler/runtimes/python_layouts.h"

#define refuse(error, ...) error_fail(error, ANNEAL_ERROR_INVALID, NULL, __VA_ARGS__)
#define SUPPORTED "this sampler reads Python 3.10 to 3.14"

enum { RELEASE_CANDIDATE = 0xc }; /* from which a version's structures stay as they are */

static bool defines(Elf *elf, const char *name)
{
    return runtime_find_symbol(elf, name, &(GElf_Sym){0});
}

/* Py_Version came with 3.11, and PyAIter_Check with 3.10. */
static bool choose_layout(Elf *elf, PythonLayout *layout, GError **error)
{
    GElf_Sym symbol;
    struct {
        uint8_t release, micro, minor, major;
    } version = {RELEASE_CANDIDATE << 4, 0, PYTHON_OLDEST, 3};
    if (runtime_find_symbol(elf, "Py_Version", &symbol)) {
        if (!runtime_read_file(elf, symbol.st_value, &version, sizeof version))
            return refuse(error, "its Python version cannot be read");
    } else if (!defines(elf, "PyAIter_Check")) {
        return refuse(error, "it is a Python older than 3.10, and " SUPPORTED);
    }
    if (version.major != 3 || version.minor < PYTHON_OLDEST || version.minor > PYTHON_NEWEST)
        return refuse(error, "it is Python %u.%u, and " SUPPORTED, version.major, version.minor);
    if (version.release >> 4 < RELEASE_CANDIDATE)
        return refuse(error, "it is an alpha or beta of Python 3.%u, whose structures may differ", version.minor);
    if (defines(elf, "_Py_NegativeRefcount") ||
        (version.minor < PYTHON_DESCRIBES_ITSELF && defines(elf, "_Py_ForgetReference")))
        return refuse(error, "it is a debug build of Python, whose structures may differ");
    *layout = python_layouts[version.minor - PYTHON_OLDEST];
    return true;
}

static bool take_own_offsets(Elf *elf, uint64_t runtime, PythonLayout *layout, GError **error)
{
    PythonDebugOffsets own;
    if (!runtime_read_file(elf, runtime, &own, sizeof own) || memcmp(own.cookie, "xdebugpy", sizeof own.cookie) != 0 ||
        (own.first_interpreter | own.next_interpreter | own.first_thread) > UINT16_MAX)
        return refuse(error, "it is a Python 3.%u without the usual table of offsets", layout->minor);
    if (own.is_free_threaded)
        return refuse(error, "it is a free-threaded build of Python, whose structures differ");
    layout->first_interpreter = own.first_interpreter;
    layout->next_interpreter = own.next_interpreter;
    layout->first_thread = own.first_thread;
    return true;
}

static FactsState examine(Elf *elf, const ElfImage *image, RuntimeFacts *out, GError **error)
{
    PythonFacts *facts = RUNTIME_OVERLAY(PythonFacts, out->words);
    GElf_Sym runtime;
    if (!defines(elf, "PyEval_EvalFrameEx") || !choose_layout(elf, &facts->layout, error))
        return FACTS_NONE;
    if (!runtime_find_symbol(elf, "_PyRuntime", &runtime)) {
        error_set(error, ANNEAL_ERROR_INVALID, NULL, "it is a Python that does not export _PyRuntime");
        return FACTS_NONE;
    }
    if (facts->layout.minor >= PYTHON_DESCRIBES_ITSELF &&
        !take_own_offsets(elf, runtime.st_value, &facts->layout, error))
        return FACTS_NONE;
    facts->segment_count = MIN(image->segments->len, PYTHON_MAX_SEGMENTS);
    for (guint i = 0; i < facts->segment_count; i++) {
        const ElfSegment *segment = &g_array_index(image->segments, ElfSegment, i);
        facts->segments[i].offset = segment->offset;
        facts->segments[i].distance = runtime.st_value - (segment->vaddr - segment->offset);
    }
    return FACTS_READY;
}

/* A string is Latin-1, UCS-2 or UCS-4. A path that is not UTF-8 has lone surrogates in it. */
static char *text_of(const Notes *notes, uint64_t key)
{
    for (unsigned width = 1; width <= sizeof(gunichar); width *= 2) {
        const GByteArray *note = notes_find(notes, key + width);
        if (!note)
            continue;
        GString *text = g_string_sized_new(note->len);
        for (guint at = 0; at + width <= note->len; at += width) {
            gunichar character = note->data[at];
            for (unsigned i = 1; i < width; i++)
                character |= (gunichar)note->data[at + i] << 8 * i;
            if (character && character < 0x80)
                g_string_append_c(text, (char)character);
            else
                g_string_append_unichar(text, character && g_unichar_validate(character) ? character : 0xfffd);
        }
        return g_string_free(text, FALSE);
    }
    return NULL;
}

static uint32_t line_of(const RuntimeFrame *frame)
{
    uint32_t first_line = frame->detail >> PYTHON_INDEX_BITS, index = frame->detail & PYTHON_INDEX_MASK;
    if (index == PYTHON_INDEX_MASK) /* it has yet to start */
        return first_line;
    const GByteArray *table = notes_find(frame->notes, frame->value + PYTHON_NOTE_LINES);
    if (table)
        return python_line(cursor_new(table->data, table->len), first_line, index);
    table = notes_find(frame->notes, frame->value + PYTHON_NOTE_LINES_3_10);
    return table ? python_line_3_10(cursor_new(table->data, table->len), first_line, index) : 0;
}

static bool name(const RuntimeFrame *frame, FrameNames *names)
{
    g_autofree char *function = text_of(frame->notes, frame->value + PYTHON_NOTE_NAME);
    g_autofree char *file = text_of(frame->notes, frame->value + PYTHON_NOTE_FILE);
    if (function && file)
        frame_names_add(names, function, file, line_of(frame));
    return function && file;
}

const Runtime python_runtime = {
    .frame_kind = FRAME_PYTHON, .has_lasting_names = true, .examine = examine, .name = name};
