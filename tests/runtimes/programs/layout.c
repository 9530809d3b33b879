/* Compiles against one version's own headers, and prints each place where the sampler's figures differ from them. */
#define Py_BUILD_CORE
#include <Python.h>

#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif
#include <stddef.h>

#include "python_layouts.h"

static int checked;

static void check(const char *name, size_t ours, size_t theirs)
{
    checked++;
    if (ours != theirs)
        printf("%s is %zu, not %zu\n", name, theirs, ours);
}

#define SAME(ours, theirs) check(#ours, ours, theirs)
#define AT(ours, Type, field) check(#ours, ours, offsetof(Type, field))

static void check_common(const PythonLayout *l)
{
    SAME(l->minor, PY_MINOR_VERSION);
    AT(l->thread_id, PyThreadState, thread_id);
    AT(l->code_first_line, PyCodeObject, co_firstlineno);
    AT(l->code_file, PyCodeObject, co_filename);
    AT(l->code_lines, PyCodeObject, co_linetable);
    SAME(l->ascii_header, sizeof(PyASCIIObject));
    AT(l->compact_header, PyUnicodeObject, data);
    AT(PY_OBJECT_TYPE, PyObject, ob_type);
    AT(PY_OBJECT_LENGTH, PyVarObject, ob_size);
    AT(PY_OBJECT_LENGTH, PyASCIIObject, length);
    AT(PY_TYPE_NAME, PyTypeObject, tp_name);
    AT(PY_BYTES_DATA, PyBytesObject, ob_sval);
    AT(PY_THREAD_NEXT, PyThreadState, next);
    AT(PY_THREAD_INTERPRETER, PyThreadState, interp);
    SAME(PY_INSTRUCTION_BYTES, sizeof(_Py_CODEUNIT));
    PyASCIIObject texts[] = {{.state.kind = 1}, {.state.compact = 1}, {.state.ascii = 1}};
    SAME(1 << PY_TEXT_WIDTH_SHIFT, ((unsigned char *)&texts[0])[PY_TEXT_STATE]);
    SAME(PY_TEXT_IS_COMPACT, ((unsigned char *)&texts[1])[PY_TEXT_STATE]);
    SAME(PY_TEXT_IS_ASCII, ((unsigned char *)&texts[2])[PY_TEXT_STATE]);
}

static void check_frames(const PythonLayout *l)
{
#if PY_MINOR_VERSION == 10
    AT(l->frame_previous, PyFrameObject, f_back);
    AT(l->frame_code, PyFrameObject, f_code);
    AT(l->frame_instruction, PyFrameObject, f_lasti);
    AT(l->code_name, PyCodeObject, co_name);
#else
    AT(l->frame_previous, _PyInterpreterFrame, previous);
    AT(l->frame_owner, _PyInterpreterFrame, owner);
    SAME(PY_OWNED_BY_GENERATOR, FRAME_OWNED_BY_GENERATOR);
    AT(l->code_name, PyCodeObject, co_qualname);
    AT(l->code_first_traceable, PyCodeObject, _co_firsttraceable);
    AT(l->code_instructions, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION == 11
    AT(l->frame_is_entry, _PyInterpreterFrame, is_entry);
#elif PY_MINOR_VERSION >= 12
    AT(l->code_version, PyCodeObject, co_version);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    AT(l->frame_code, _PyInterpreterFrame, f_code);
    AT(l->frame_instruction, _PyInterpreterFrame, prev_instr);
#elif PY_MINOR_VERSION >= 13
    AT(l->frame_code, _PyInterpreterFrame, f_executable);
    AT(l->frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION == 12 || PY_MINOR_VERSION == 13
    SAME(PY_OWNED_BY_LOOP, FRAME_OWNED_BY_CSTACK);
#elif PY_MINOR_VERSION >= 14
    SAME(PY_OWNED_BY_LOOP, FRAME_OWNED_BY_INTERPRETER);
#endif
}

static void check_threads(const PythonLayout *l)
{
#if PY_MINOR_VERSION == 10
    AT(l->first_thread, PyInterpreterState, tstate_head);
    AT(l->thread_frame, PyThreadState, frame);
    AT(l->cframe_previous, CFrame, previous);
#elif PY_MINOR_VERSION <= 12
    AT(l->first_thread, PyInterpreterState, threads.head);
    AT(l->cframe_previous, _PyCFrame, previous);
    AT(l->cframe_frame, _PyCFrame, current_frame);
#endif
#if PY_MINOR_VERSION <= 12
    AT(l->first_interpreter, _PyRuntimeState, interpreters.head);
    AT(l->next_interpreter, PyInterpreterState, next);
    AT(l->thread_cframe, PyThreadState, cframe);
#else
    AT(l->thread_frame, PyThreadState, current_frame);
    AT(offsetof(PythonDebugOffsets, is_free_threaded), _PyRuntimeState, debug_offsets.free_threaded);
    AT(offsetof(PythonDebugOffsets, first_interpreter), _PyRuntimeState, debug_offsets.runtime_state.interpreters_head);
    AT(offsetof(PythonDebugOffsets, next_interpreter), _PyRuntimeState, debug_offsets.interpreter_state.next);
    AT(offsetof(PythonDebugOffsets, first_thread), _PyRuntimeState, debug_offsets.interpreter_state.threads_head);
#endif
}

int main(void)
{
    const PythonLayout *layout = &python_layouts[PY_MINOR_VERSION - PYTHON_OLDEST];
    check_common(layout);
    check_frames(layout);
    check_threads(layout);
    printf("%d checked\n", checked);
    return 0;
}
