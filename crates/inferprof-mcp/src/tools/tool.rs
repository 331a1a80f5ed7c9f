//! What a tool consists of.

use crate::arguments::Arguments;
use crate::error::Error;
use crate::parameter::Parameter;
use crate::reply::Reply;

pub struct Tool {
    pub name: &'static str,
    /// A model chooses the tool by this.
    pub description: &'static str,
    pub(super) groups: &'static [&'static [Parameter]],
    pub answer: fn(&Arguments) -> Result<Reply, Error>,
}

impl Tool {
    pub fn parameters(&self) -> Vec<Parameter> {
        self.groups.concat()
    }
}
