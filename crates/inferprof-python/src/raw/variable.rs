//! A context variable that is cheap to set.
//!
//! Setting one for real costs more than a whole section, because CPython keeps a context's variables in an
//! immutable tree that copies of the context share. But while no copy shares our value, nobody can tell if
//! it is overwritten in place. The garbage collector's interface shows whether that is so: it is when each
//! object on the way from the context to the value has a single owner. If a later CPython keeps variables
//! another way, no such way is found and every `set` is a real one.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyByteArray;

use super::context::Whereabouts;

pub type Words = [u64; 3];

pub struct Variable {
    variable: PyOnceLock<Py<PyAny>>,
    being_set: AtomicBool,
}

impl Variable {
    pub const fn new() -> Self {
        Self { variable: PyOnceLock::new(), being_set: AtomicBool::new(false) }
    }

    pub fn get(&self, py: Python) -> PyResult<Option<Words>> {
        // SAFETY: the GIL is held, the name is terminated, and the result is a new reference.
        let create = || unsafe {
            Bound::from_owned_ptr_or_err(py, ffi::PyContextVar_New(c"inferprof".as_ptr(), null_mut()))
        };
        let variable = self.variable.get_or_try_init(py, || create().map(Bound::unbind))?;
        // SAFETY: `holder` has checked the length, and no Python code runs meanwhile.
        Ok(holder(variable.bind(py)).map(|holder| unsafe { holder.data().cast::<Words>().read_unaligned() }))
    }

    /// Does nothing before the first `get`, or when memory runs out.
    #[inline]
    pub fn set(&self, py: Python, words: Words) {
        let Some(variable) = self.variable.get(py) else { return };
        if let Some(holder) = holder(variable.bind(py)).filter(is_unshared) {
            // SAFETY: `holder` has checked the length, and nothing else refers to the bytes.
            return unsafe { holder.data().cast::<Words>().write_unaligned(words) };
        }
        // Up to Python 3.11 a real `set` can run finalisers, and one that sets the variable again can crash.
        if self.being_set.swap(true, Ordering::Relaxed) {
            return;
        }
        let holder = PyByteArray::new(py, words.map(u64::to_ne_bytes).as_flattened());
        // SAFETY: the GIL is held, both objects are alive, and the token that comes back is a new reference.
        unsafe {
            match ffi::PyContextVar_Set(variable.as_ptr(), holder.as_ptr()) {
                token if token.is_null() => ffi::PyErr_Clear(),
                token => ffi::Py_DECREF(token),
            }
        }
        self.being_set.store(false, Ordering::Relaxed);
    }
}

#[inline]
fn holder<'py>(variable: &Bound<'py, PyAny>) -> Option<Bound<'py, PyByteArray>> {
    let mut value = null_mut();
    // SAFETY: the GIL is held, this is a context variable, and `value` becomes null or a new reference.
    let value = unsafe {
        if ffi::PyContextVar_Get(variable.as_ptr(), null_mut(), &mut value) != 0 {
            ffi::PyErr_Clear();
        }
        Bound::from_owned_ptr_or_opt(variable.py(), value)?
    };
    value.cast_into_exact::<PyByteArray>().ok().filter(|bytes| bytes.len() == size_of::<Words>())
}

#[inline]
fn is_unshared(holder: &Bound<PyByteArray>) -> bool {
    let context = Whereabouts::now(holder.py()).context;
    // SAFETY: the GIL is held and both objects are alive. The two owners are the caller and the tree.
    unsafe {
        ffi::Py_REFCNT(holder.as_ptr()) == 2
            && !context.is_null()
            && leads_to(context, holder.as_ptr().cast()) != 0
    }
}

/// # Safety
/// The GIL must be held and `object` alive.
unsafe fn leads_to(object: *mut PyObject, target: *mut c_void) -> c_int {
    // SAFETY: traversal only calls `visit`, which changes nothing, with the objects that `object` owns.
    unsafe { (*ffi::Py_TYPE(object)).tp_traverse.map_or(0, |traverse| traverse(object, visit, target)) }
}

unsafe extern "C" fn visit(object: *mut PyObject, target: *mut c_void) -> c_int {
    // SAFETY: `object` is alive, and `strncmp` stops at the end of its type's name.
    unsafe {
        let is_part_of_tree = || libc::strncmp((*ffi::Py_TYPE(object)).tp_name, c"hamt".as_ptr(), 4) == 0;
        match object.cast() == target {
            true => 1,
            false if ffi::Py_REFCNT(object) == 1 && is_part_of_tree() => leads_to(object, target),
            false => 0,
        }
    }
}
