//! The C functions that a `with` statement calls to enter and leave a section.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};

use inferprof::internal::is_on;
use pyo3::ffi::{Py_None, Py_ssize_t, PyObject};
use pyo3::prelude::*;

use crate::raw::c_function::{CFunction, raise};
use crate::raw::interpreter::attached;
use crate::recorder::exceptions::note_raised;
use crate::site::Site;
use crate::{capture, recorder};

static ENTER: CFunction = CFunction::with_positional_arguments(c"__enter__", enter);
static EXIT: CFunction = CFunction::with_positional_arguments(c"__exit__", exit);

#[derive(Clone, Copy)]
pub enum Method {
    Enter,
    Exit,
}

/// The `__enter__` and `__exit__` of one section object.
pub struct BoundMethods([Py<PyAny>; 2]);

impl BoundMethods {
    pub fn new(site: &Bound<Site>) -> PyResult<Self> {
        // SAFETY: both functions take their receiver for a `Site`.
        unsafe {
            Ok(Self([
                ENTER.bind(site)?.unbind(),
                EXIT.bind(site)?.unbind(),
            ]))
        }
    }

    #[inline(always)]
    pub fn get(&self, method: Method) -> &Py<PyAny> {
        &self.0[method as usize]
    }
}

unsafe extern "C" fn enter(
    site: *mut PyObject,
    _arguments: *mut *mut PyObject,
    _count: Py_ssize_t,
) -> *mut PyObject {
    // SAFETY: CPython calls this with the GIL held and the `Site` that it was bound to.
    unsafe { call(site, Method::Enter) }
}

unsafe extern "C" fn exit(
    site: *mut PyObject,
    arguments: *mut *mut PyObject,
    count: Py_ssize_t,
) -> *mut PyObject {
    // SAFETY: CPython calls this with the GIL held, the `Site` that it was bound to, and `count` live arguments.
    unsafe {
        if is_on() && count > 0 && *arguments != Py_None() {
            tell_of_exception(site, *arguments);
        }
        call(site, Method::Exit)
    }
}

/// The program's exception is on its way, so whatever goes wrong here only costs the mark on this section.
///
/// # Safety
/// The GIL must be held, `site` must be a live `Site`, and `kind` a live object.
#[cold]
#[inline(never)]
unsafe fn tell_of_exception(site: *mut PyObject, kind: *mut PyObject) {
    // SAFETY: the caller holds the GIL, and vouches for the objects and the first one's type.
    let (py, site, kind) = unsafe {
        let py = Python::assume_attached();
        let site = Borrowed::from_ptr(py, site).cast_unchecked::<Site>();
        (py, site, Borrowed::from_ptr(py, kind))
    };
    let note = || attached(py, |py| note_raised(py, site.get(), &kind).is_ok());
    _ = catch_unwind(AssertUnwindSafe(note));
}

/// Tells the current capture and the recorder, whichever of them listens. A panic in either costs
/// this section and nothing else.
///
/// # Safety
/// The GIL must be held, and `site` must be a live `Site`.
#[inline(always)]
unsafe fn call(site: *mut PyObject, method: Method) -> *mut PyObject {
    // SAFETY: the caller holds the GIL.
    let py = unsafe { Python::assume_attached() };
    // SAFETY: the caller vouches for the object and its type.
    let site = unsafe { Borrowed::from_ptr(py, site).cast_unchecked::<Site>() };
    let site = site.get();

    let captured = || tell_capture(py, site, method);
    if capture::is_live()
        && let Ok(Err(error)) = catch_unwind(AssertUnwindSafe(captured))
    {
        return raise(py, error);
    }
    if is_on() {
        let result = match method {
            Method::Enter => catch_unwind(AssertUnwindSafe(|| recorder::enter(py, site, None))),
            Method::Exit => catch_unwind(AssertUnwindSafe(|| recorder::exit(py, site))),
        };
        if let Ok(Err(error)) = result {
            return raise(py, error);
        }
    }
    py.None().into_ptr()
}

/// This is marked as cold so that sections outside any capture keep the straight path.
#[cold]
#[inline(never)]
fn tell_capture(py: Python, site: &Site, method: Method) -> PyResult<()> {
    match method {
        Method::Enter => capture::begin(py, site, None),
        Method::Exit => capture::end(py, site, None),
    }
}
