//! What the sampler must be told of this process's Python.

use std::ops::Range;

pub struct Interpreter {
    /// These two folders end with a separator.
    pub standard_library: String,
    pub own_package: String,
    /// The interpreter's own state lies at these addresses, and the GIL within it. The range is empty if that is unknown.
    pub runtime: Range<usize>,
}
