/* A C extension for subject.py, and with -DLAUNCHER a program that runs Python from libpython. */
#define Py_LIMITED_API 0x030a0000
#include <Python.h>

#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef LAUNCHER

int main(int argc, char **argv)
{
    return Py_BytesMain(argc, argv);
}

#else

#define KEEP __attribute__((noipa))

static inline __attribute__((always_inline)) void burn(void)
{
    for (volatile int i = 0; i < 300000; i++) {
    }
}

/* Uses the CPU, faults in pages and sleeps, with the interpreter's lock released. */
static KEEP PyObject *work(PyObject *module, PyObject *ignored)
{
    enum { BYTES = 16 * 4096 };
    PyThreadState *thread = PyEval_SaveThread();
    burn();
    char *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int at = 0; at < BYTES; at += 4096)
        pages[at] = 1;
    munmap(pages, BYTES);
    usleep(1);
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

static KEEP PyObject *odd(PyObject *module, PyObject *ignored)
{
    burn();
    Py_RETURN_TRUE;
}

static KEEP PyObject *even(PyObject *module, PyObject *ignored)
{
    burn();
    Py_RETURN_FALSE;
}

static KEEP PyObject *call(PyObject *module, PyObject *function)
{
    PyObject *result = PyObject_CallNoArgs(function);
    __asm__ volatile("" : "+r"(result));
    return result;
}

static KEEP PyObject *in_subinterpreter(PyObject *module, PyObject *source)
{
    const char *text = PyUnicode_AsUTF8AndSize(source, NULL);
    PyThreadState *own = PyThreadState_Swap(NULL), *inner = Py_NewInterpreter();
    PyObject *code = Py_CompileString(text, "<inner>", Py_file_input);
    PyObject *globals = PyModule_GetDict(PyImport_AddModule("__main__"));
    if (!PyEval_EvalCode(code, globals, globals))
        PyErr_Print();
    Py_EndInterpreter(inner);
    PyThreadState_Swap(own);
    Py_RETURN_NONE;
}

/* Like a JIT's code, it has neither an unwind rule nor a frame pointer. */
void trackless(void);
__asm__(".text\n.hidden trackless\ntrackless: push %rbp; mov $5000000, %ebp\n1: dec %ebp; jnz 1b; pop %rbp; ret");

static PyObject *lose_track(PyObject *module, PyObject *ignored)
{
    trackless();
    Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit_native(void)
{
    static PyMethodDef methods[] = {
        {"work", work, METH_O},
        {"odd", odd, METH_NOARGS},
        {"even", even, METH_NOARGS},
        {"call", call, METH_O},
        {"in_subinterpreter", in_subinterpreter, METH_O},
        {"lose_track", lose_track, METH_O},
        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "native", .m_methods = methods};
    return PyModuleDef_Init(&definition);
}

#endif
