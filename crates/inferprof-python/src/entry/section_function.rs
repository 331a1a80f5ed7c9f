//! `section()`, and the descriptors through which a `with` finds its methods.
//!
//! A `with` statement normally allocates two bound methods, which costs more than all the rest of
//! a section. Here `__enter__` and `__exit__` are descriptors that hand out callables which are
//! made once for each section object.
#![allow(unsafe_code)]

use pyo3::ffi::{self, Py_ssize_t, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::enter_exit::Method;
use super::section_cache::{self, Call, MAX_KEYWORDS};
use super::section_object::Section;
use crate::raw::c_function::{CFunction, respond};
use crate::raw::interpreter::attached;
use crate::site::Site;

static SECTION: CFunction = CFunction::with_keywords(
    c"section",
    section,
    c"section(name, /, *, gpu=None, category=None, stream=None)\n--\n\n\
      Time a `with` block, nested in the sections that are open in this thread or task.",
);

/// The descriptor behind `Section.__enter__` or `Section.__exit__`.
#[pyclass(frozen, module = "inferprof._native")]
struct EnterOrExit {
    method: Method,
    /// This is the address of the type `Section`, which is quicker to compare with than to ask PyO3 for.
    section_type: usize,
}

#[pymethods]
impl EnterOrExit {
    /// `ExitStack` looks the methods up on the class, and passes the section itself.
    #[pyo3(signature = (section, *_exception))]
    fn __call__(
        &self,
        py: Python,
        section: &Section,
        _exception: &Bound<PyTuple>,
    ) -> PyResult<Py<PyAny>> {
        section.methods.get(self.method).call0(py)
    }
}

pub fn install(module: &Bound<PyModule>) -> PyResult<()> {
    let py = module.py();
    // SAFETY: the GIL is held, and no instance of the type exists yet.
    unsafe { (*py.get_type::<EnterOrExit>().as_type_ptr()).tp_descr_get = Some(get_method) };
    // A type that is first used later could be half made at a fork: see `raw::intern`.
    py.get_type::<Site>();
    let class = py.get_type::<Section>();
    let section_type = class.as_type_ptr().addr();
    for (name, method) in [("__enter__", Method::Enter), ("__exit__", Method::Exit)] {
        class.setattr(
            name,
            EnterOrExit {
                method,
                section_type,
            },
        )?;
    }
    // SAFETY: the function ignores its receiver.
    module.add("section", unsafe { SECTION.bind(module) }?)
}

unsafe extern "C" fn section(
    _module: *mut PyObject,
    arguments: *const *mut PyObject,
    positional_count: Py_ssize_t,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: CPython calls this with the GIL held.
    let py = unsafe { Python::assume_attached() };
    // SAFETY: `keywords` is null or a live tuple.
    let keywords = unsafe {
        Borrowed::from_ptr_or_opt(py, keywords).map(|names| names.cast_unchecked::<PyTuple>())
    };
    // SAFETY: `arguments` has one live object for each positional argument and then for each
    // keyword, and no other index is asked for below.
    let argument = |index: usize| unsafe { Borrowed::from_ptr(py, *arguments.add(index)) };
    let positional_count = positional_count as usize;

    respond(py, || {
        let keyword_count = keywords.map_or(0, |names| names.len());
        if positional_count == 1 && keyword_count <= MAX_KEYWORDS {
            let keyword_value = |index| (index < keyword_count).then(|| argument(1 + index));
            let call = Call {
                name: argument(0),
                keywords,
                values: [keyword_value(0), keyword_value(1)],
            };
            return section_cache::section(&call).map(Bound::into_any);
        }
        // The constructor takes any other call, and words the error if the call is wrong.
        let options = PyDict::new(py);
        if let Some(keywords) = keywords {
            for (index, keyword) in keywords.iter().enumerate() {
                options.set_item(keyword, argument(positional_count + index))?;
            }
        }
        let positional = PyTuple::new(py, (0..positional_count).map(argument))?;
        attached(py, |_| {
            py.get_type::<Section>().call(positional, Some(&options))
        })
    })
}

/// Returns the method of `section`, or the descriptor itself when it is looked up on the class.
unsafe extern "C" fn get_method(
    descriptor: *mut PyObject,
    section: *mut PyObject,
    _class: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: CPython calls this with the GIL held, `descriptor` an instance of the type that it
    // was installed on, and `section` null or alive. Its type is checked before the cast.
    unsafe {
        let py = Python::assume_attached();
        let descriptor = Borrowed::from_ptr(py, descriptor).cast_unchecked::<EnterOrExit>();
        let section = Borrowed::from_ptr_or_opt(py, section)
            .filter(|object| object.get_type_ptr().addr() == descriptor.get().section_type)
            .map(|object| object.cast_unchecked::<Section>());
        match section {
            Some(section) => {
                ffi::Py_NewRef(section.get().methods.get(descriptor.get().method).as_ptr())
            }
            None => ffi::Py_NewRef(descriptor.as_ptr()),
        }
    }
}
