/* Imports, runpy, coverage.py, pdb and cProfile all run a file through the builtin exec. An audit hook would see
   that too, but it slows every call of id() for the rest of the process.

   In C, exec still finds its caller's frame, and a daemon thread can be ended in the middle of an import. */
#include <Python.h>

static PyObject *watched_exec(PyObject *pair, PyObject *const *arguments, Py_ssize_t count, PyObject *keywords) {
    if (count > 0 && PyCode_Check(arguments[0])) {
        PyObject *file = ((PyCodeObject *)arguments[0])->co_filename;
        if (PyUnicode_GET_LENGTH(file) > 0 && PyUnicode_READ_CHAR(file, 0) != '<') {
            PyObject *result = PyObject_Vectorcall(PyTuple_GET_ITEM(pair, 1), arguments, count > 1 ? 2 : 1, NULL);
            if (result == NULL) {
                return NULL;
            }
            Py_DECREF(result);
        }
    }
    return PyObject_Vectorcall(PyTuple_GET_ITEM(pair, 0), arguments, count, keywords);
}

static PyMethodDef DEFINITION = {
    "exec", (PyCFunction)(void (*)(void))watched_exec, METH_FASTCALL | METH_KEYWORDS, "Execute the given source."};

PyObject *inferprof_watched_exec(PyObject *pair) {
    return PyCFunction_NewEx(&DEFINITION, pair, NULL);
}
