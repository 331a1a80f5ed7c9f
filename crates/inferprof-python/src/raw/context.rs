//! The current thread's state and its `contextvars` context.

use std::ffi::c_void;
use std::ptr::null_mut;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;

/// The thread, context and frame in which the calling code runs.
#[derive(Clone, Copy)]
pub struct ThreadPosition {
    thread_state: u64,
    context_version: u64,
    pub(super) context: *mut PyObject,
    frame: *const c_void,
}

/// A value that changes whenever the thread or its context does, and never repeats.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    thread_state: u64,
    context_version: u64,
}

impl Stamp {
    /// No thread ever has this stamp.
    pub const NONE: Self = Self {
        thread_state: u64::MAX,
        context_version: u64::MAX,
    };

    pub fn is_on_thread_of(self, other: Self) -> bool {
        self.thread_state == other.thread_state
    }
}

/// `thread_state.c` takes these offsets from the interpreter's own header.
#[repr(C)]
struct Layout {
    id: usize,
    context_version: usize,
    context: usize,
    frame: usize,
    frame_in_cframe: usize,
}

unsafe extern "C" {
    safe static inferprof_thread_state_layout: Layout;
}

/// In these versions the thread state points at a C frame, which points at the frame.
const HAS_C_FRAME: bool = cfg!(all(Py_3_11, not(Py_3_13)));

impl ThreadPosition {
    #[inline(always)]
    pub fn now(_gil: Python) -> Self {
        let layout = &inferprof_thread_state_layout;
        // SAFETY: the GIL is held, so there is a thread state. Each offset is that of a field of the type that is
        // read there, and a thread state's C frame is never null.
        unsafe {
            let state = ffi::PyThreadState_Get();
            let mut frame: *const c_void =
                state.byte_add(layout.frame).cast::<*const c_void>().read();
            if HAS_C_FRAME {
                frame = frame
                    .byte_add(layout.frame_in_cframe)
                    .cast::<*const c_void>()
                    .read();
            }
            Self {
                thread_state: state.byte_add(layout.id).cast::<u64>().read(),
                context_version: state.byte_add(layout.context_version).cast::<u64>().read(),
                context: state
                    .byte_add(layout.context)
                    .cast::<*mut PyObject>()
                    .read(),
                frame,
            }
        }
    }

    #[inline(always)]
    pub fn stamp(&self) -> Stamp {
        Stamp {
            thread_state: self.thread_state,
            context_version: self.context_version,
        }
    }

    /// Returns the address of the context, which is zero until the thread first needs one.
    pub fn context_address(&self) -> usize {
        self.context as usize
    }

    /// Returns the address of the frame. A generator keeps it across resumes, whichever thread
    /// makes them.
    #[inline(always)]
    pub fn frame_address(&self) -> usize {
        self.frame as usize
    }
}

/// Returns the current context itself. The public API hands out only copies.
pub fn current(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: the GIL is held. Copying makes the thread create its context, which the thread state
    // then owns.
    unsafe {
        if ThreadPosition::now(py).context.is_null() {
            Bound::from_owned_ptr_or_err(py, ffi::PyContext_CopyCurrent())?;
        }
        Bound::from_borrowed_ptr_or_err(py, ThreadPosition::now(py).context)
    }
}

/// Returns true for the context that a thread or greenlet has by default, and false for one that
/// was entered, as a task's is. Only the former can be entered again.
pub fn is_default(context: &Bound<PyAny>) -> bool {
    // SAFETY: the GIL is held, and the context is left again before any Python code runs.
    unsafe {
        let entered_now = ffi::PyContext_Enter(context.as_ptr()) == 0;
        if !entered_now || ffi::PyContext_Exit(context.as_ptr()) != 0 {
            ffi::PyErr_Clear();
        }
        entered_now
    }
}

/// Returns the value of a context variable. This runs no Python code, and CPython remembers the
/// value until the thread or its context changes, so it usually takes only a few comparisons.
#[inline(always)]
pub fn value_of<'py>(variable: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = variable.py();
    let mut value = null_mut();
    // SAFETY: the GIL is held, the function checks the type of `variable`, and `value` becomes
    // null or a new reference.
    unsafe {
        if ffi::PyContextVar_Get(variable.as_ptr(), null_mut(), &mut value) != 0 {
            return Err(PyErr::fetch(py));
        }
        Ok(Bound::from_owned_ptr_or_opt(py, value))
    }
}
