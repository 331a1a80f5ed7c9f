//! A context variable that is cheap to set.
//!
//! Setting one for real costs more than a whole section, because CPython keeps a context's
//! variables in an immutable tree that copies of the context share. But while no copy shares our
//! value, nobody can tell if it is overwritten in place. That is so when each object in the chain
//! from the context to the value has a single owner, and the garbage collector's interface shows
//! that chain. If a later CPython keeps variables otherwise, no chain is found and every change is
//! a real `set`.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyWeakrefReference};

use super::context::{self, ThreadPosition};

/// The variable's value, which Python sees as a `bytearray`.
pub type Words = [u64; 3];

pub struct Variable {
    variable: OnceLock<Py<PyAny>>,
    being_set: AtomicBool,
}

impl Variable {
    pub const fn new() -> Self {
        Self {
            variable: OnceLock::new(),
            being_set: AtomicBool::new(false),
        }
    }

    pub fn get(&self, py: Python) -> PyResult<Option<Words>> {
        let variable = match self.variable.get() {
            Some(variable) => variable,
            None => {
                // Making it can run finalisers, so that is done before the lock is taken.
                let new = new_variable(py)?;
                self.variable.get_or_init(|| new)
            }
        };
        let value = context::value_of(variable.bind(py))?;
        Ok(value.as_ref().and_then(read_words))
    }

    /// Sets the variable for real, and returns the slot through which later changes are cheap.
    /// It does nothing before the first `get`, or when memory runs out.
    pub fn set(&self, py: Python, words: Words) -> Option<ValueSlot> {
        let variable = self.variable.get()?;
        // Up to Python 3.11 this can run finalisers, and one that sets the variable again can crash.
        if self.being_set.swap(true, Ordering::Relaxed) {
            return None;
        }
        let value = PyByteArray::new(py, words.map(u64::to_ne_bytes).as_flattened());
        // The token is dropped at once, since the earlier value is never restored.
        // SAFETY: the GIL is held, both objects are alive, and the token is a new reference.
        let is_set = unsafe {
            let token = ffi::PyContextVar_Set(variable.as_ptr(), value.as_ptr());
            Bound::from_owned_ptr_or_err(py, token).is_ok()
        };
        let slot = if is_set { ValueSlot::of(&value) } else { None };
        self.being_set.store(false, Ordering::Relaxed);
        slot
    }
}

fn new_variable(py: Python) -> PyResult<Py<PyAny>> {
    // SAFETY: the GIL is held, the name is terminated, and the result is a new reference.
    unsafe {
        let variable = ffi::PyContextVar_New(c"inferprof".as_ptr(), null_mut());
        Bound::from_owned_ptr_or_err(py, variable).map(Bound::unbind)
    }
}

fn read_words(value: &Bound<PyAny>) -> Option<Words> {
    let bytes = value.cast::<PyByteArray>().ok()?;
    if bytes.len() != size_of::<Words>() {
        return None;
    }
    // SAFETY: the length is checked, and no Python code runs meanwhile.
    Some(unsafe { bytes.data().cast::<Words>().read_unaligned() })
}

/// The place of one value in one context's tree.
pub struct ValueSlot {
    /// The reference is weak, so that the program's own variables die when they otherwise would.
    tree: Py<PyWeakrefReference>,
    /// The chain starts at the value and ends at the tree. The tree is immutable, so all of these
    /// objects live as long as it does.
    chain: Vec<*mut PyObject>,
}

// SAFETY: the pointers are used only with the GIL held.
unsafe impl Send for ValueSlot {}

impl ValueSlot {
    /// Finds `value` in the current context.
    fn of(value: &Bound<PyByteArray>) -> Option<Self> {
        let py = value.py();
        let context = ThreadPosition::now(py).context;
        if context.is_null() {
            return None;
        }
        let mut chain = vec![value.as_ptr()];
        // SAFETY: the GIL is held, and the thread state owns the context.
        let is_found = unsafe { search(context, (&raw mut chain).cast()) } != 0;
        if !is_found || chain.len() < 2 {
            return None;
        }
        // SAFETY: the GIL is held, and the context owns the tree.
        let tree = unsafe { Bound::from_borrowed_ptr(py, *chain.last()?) };
        Some(Self {
            tree: PyWeakrefReference::new(&tree).ok()?.unbind(),
            chain,
        })
    }

    /// Changes the value in place. It returns false instead if the context has been copied or has
    /// changed since the slot was found.
    #[inline(always)]
    pub fn overwrite(&self, _gil: Python, words: Words) -> bool {
        // SAFETY: the GIL is held, and the objects of the chain are touched only while the tree
        // lives. The value is a byte array that nothing else refers to, and its length is checked.
        unsafe {
            // A weak reference points at None once its object is gone. Upgrading it would cost two calls.
            let reference = self.tree.as_ptr().cast::<ffi::PyWeakReference>();
            let is_unshared = (*reference).wr_object == self.chain[self.chain.len() - 1]
                && self.chain.iter().all(|&object| ffi::Py_REFCNT(object) == 1)
                && ffi::Py_SIZE(self.chain[0]) as usize == size_of::<Words>();
            if is_unshared {
                ffi::PyByteArray_AS_STRING(self.chain[0])
                    .cast::<Words>()
                    .write_unaligned(words);
            }
            is_unshared
        }
    }
}

/// Looks for the first object of `chain` below `object`. If it is there, this adds the objects in
/// between to the chain and returns 1.
///
/// # Safety
/// The GIL must be held, `object` must be alive, and `chain` must point to a `Vec<*mut PyObject>`.
unsafe fn search(object: *mut PyObject, chain: *mut c_void) -> c_int {
    // SAFETY: traversal only calls `visit`, which changes no object, with those that `object` owns.
    unsafe {
        match (*ffi::Py_TYPE(object)).tp_traverse {
            Some(traverse) => traverse(object, visit, chain),
            None => 0,
        }
    }
}

unsafe extern "C" fn visit(object: *mut PyObject, chain: *mut c_void) -> c_int {
    let vector = chain.cast::<Vec<*mut PyObject>>();
    // SAFETY: the arguments are as `search` demands, and `strncmp` stops at the end of the name.
    unsafe {
        if (*vector).first() == Some(&object) {
            return 1;
        }
        let type_name = (*ffi::Py_TYPE(object)).tp_name;
        let is_part_of_tree = libc::strncmp(type_name, c"hamt".as_ptr(), 4) == 0;
        let is_found = is_part_of_tree && search(object, chain) != 0;
        if is_found {
            (*vector).push(object);
        }
        is_found.into()
    }
}
