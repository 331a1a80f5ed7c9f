//! Sections of decorated generators and coroutines, which start and stop with their function.

use inferprof::internal::{Detail, is_on};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::entry::Section;
use crate::recorder::HeldSections;
use crate::recorder::exceptions::note_raised;
use crate::site::Site;
use crate::{capture, recorder};

/// A context manager that is entered for each resume of one generator.
#[pyclass(module = "inferprof._native")]
pub struct Resumes {
    site: Py<Site>,
    held: HeldSections,
}

#[pymethods]
impl Resumes {
    #[new]
    fn new(py: Python, section: &Section) -> Self {
        Self {
            site: section.site.clone_ref(py),
            held: HeldSections::default(),
        }
    }

    fn __enter__(slf: &Bound<Self>) -> PyResult<()> {
        let py = slf.py();
        let site = slf.try_borrow()?.site.bind(py).clone();
        let owner = slf.as_ptr() as usize;
        if capture::is_live() {
            capture::begin(py, site.get(), Some(owner))?;
        }
        if is_on() {
            recorder::enter(py, site.get(), Some(owner))?;
            let held = std::mem::take(&mut slf.try_borrow_mut()?.held);
            recorder::reopen(py, held)?;
        }
        Ok(())
    }

    #[pyo3(signature = (*exception))]
    fn __exit__(slf: &Bound<Self>, exception: &Bound<PyTuple>) -> PyResult<()> {
        let py = slf.py();
        let site = slf.try_borrow()?.site.bind(py).clone();
        let owner = slf.as_ptr() as usize;
        if capture::is_live() {
            capture::end(py, site.get(), Some(owner))?;
        }
        if is_on()
            && let Some(kind) = exception.iter().next()
        {
            note_raised(py, site.get(), &kind)?;
        }
        if let Some(held) = recorder::suspend(py, site.get(), owner)? {
            slf.try_borrow_mut()?.held = held;
        }
        Ok(())
    }
}

/// Changes the detail of the innermost open section that has the name of `section`.
fn change_detail(py: Python, section: &Section, change: impl FnOnce(&mut Detail)) -> PyResult<()> {
    let key = section.site.get().name().key;
    if let Some(mut recorder) = recorder::borrow_on_lane(py)? {
        let mut sections = recorder.open_sections().iter_mut();
        if let Some(open) = sections.rfind(|open| open.key == key) {
            change(open.detail.get_or_insert_default());
        }
    }
    Ok(())
}

/// Note that the open `section` spent `nanoseconds` suspended at an `await`.
#[pyfunction]
pub fn add_suspended(py: Python, section: &Section, nanoseconds: u64) -> PyResult<()> {
    change_detail(py, section, |detail| detail.suspended_ns += nanoseconds)
}

/// Make the open `section` end without a record.
#[pyfunction]
pub fn discard(py: Python, section: &Section) -> PyResult<()> {
    capture::discard(py, section.site.get())?;
    change_detail(py, section, |detail| detail.discarded = true)
}
