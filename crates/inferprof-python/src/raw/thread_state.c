/* Reads the fields of the thread state that no function returns. This file is compiled against the interpreter's
   own header, so no offset is guessed. */
#include <Python.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <link.h>
#endif

#ifdef Py_GIL_DISABLED
#error "inferprof needs a Python with the GIL; free-threaded builds are not supported"
#endif

/* These are the offsets of some fields. Rust reads the fields itself, which saves a call on the hot path. */
const struct {
    size_t id, context_version, context, frame, frame_in_cframe;
} inferprof_thread_state_layout = {
    offsetof(PyThreadState, id),
    offsetof(PyThreadState, context_ver),
    offsetof(PyThreadState, context),
#if PY_VERSION_HEX >= 0x030D0000
    offsetof(PyThreadState, current_frame),
    0,
#elif PY_VERSION_HEX >= 0x030B0000
    offsetof(PyThreadState, cframe),
    offsetof(_PyCFrame, current_frame),
#else
    offsetof(PyThreadState, frame),
    0,
#endif
};

int inferprof_frame_can_suspend(void) {
    PyFrameObject *frame = PyEval_GetFrame();
    if (frame == NULL) {
        return 0;
    }
    PyCodeObject *code = PyFrame_GetCode(frame);
    int flags = code->co_flags;
    Py_DECREF(code);
    return (flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0;
}

static void park(void *unused) {
    (void)unused;
    for (;;) {
        pause();
    }
}

/* At shutdown, CPython up to 3.13 ends a daemon thread that wants the GIL with pthread_exit. That unwinds
   the stack, and aborts the process at the first Rust frame. So the thread stops here instead, as later
   versions make it do. */
PyObject *inferprof_call_or_park(PyObject *function, PyObject *argument) {
    PyObject *result;
    pthread_cleanup_push(park, NULL);
    result = PyObject_CallFunctionObjArgs(function, argument, NULL);
    pthread_cleanup_pop(0);
    return result;
}

/* PyGILState_Check says yes to every thread once a second interpreter has existed. */
int inferprof_holds_gil(void) {
#if PY_VERSION_HEX >= 0x030D0000
    PyThreadState *running = PyThreadState_GetUnchecked();
#else
    PyThreadState *running = _PyThreadState_UncheckedGet();
#endif
    return running != NULL && running == PyGILState_GetThisThreadState();
}

/* Returns the size of the interpreter's global state and stores its address, or returns zero. Its layout differs
   between patch releases, so the size is the symbol table's and not the header's. */
size_t inferprof_runtime_state(uintptr_t *start) {
#ifdef __GLIBC__
    void *runtime = dlsym(RTLD_DEFAULT, "_PyRuntime");
    Dl_info library;
    ElfW(Sym) *symbol = NULL;
    if (runtime != NULL && dladdr1(runtime, &library, (void **)&symbol, RTLD_DL_SYMENT) && symbol != NULL) {
        *start = (uintptr_t)runtime;
        return symbol->st_size;
    }
#endif
    *start = 0;
    return 0;
}
