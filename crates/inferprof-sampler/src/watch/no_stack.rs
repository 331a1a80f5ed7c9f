//! Takes the place of the sampler on a system where stacks are not read.

use inferprof_profile::clues::StackSample;

use super::interpreter::Interpreter;
use super::mailbox::Mailbox;

/// There never is one.
pub enum Sampler {}

impl Sampler {
    pub fn new(_interpreter: Interpreter) -> Option<Self> {
        None
    }

    pub fn python_threads(&self) -> &[u64] {
        match *self {}
    }

    pub fn sample(&mut self, _thread: &Mailbox) -> Option<StackSample> {
        match *self {}
    }
}
