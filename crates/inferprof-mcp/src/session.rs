//! Answers one client's calls, one after the other.

use serde_json::{Map, Value};

use crate::arguments::Arguments;
use crate::error::Error;
use crate::folders::Folders;
use crate::reply::{PAGE, Reply};
use crate::tools::Tool;

/// A question is a tool's name, with all its arguments but the page.
type Question = (&'static str, Map<String, Value>);

pub struct Session {
    folders: Folders,
    /// Later pages come from here. So they fit the first even if the recording has grown, and nothing is read again.
    last_answer: Option<(Question, Reply)>,
}

impl Session {
    pub fn new(folders: Folders) -> Self {
        Self {
            folders,
            last_answer: None,
        }
    }

    /// Returns the blocks of text that the client gets.
    pub fn call(&mut self, tool: &Tool, values: Map<String, Value>) -> Result<Vec<String>, Error> {
        let arguments = Arguments::check(values, &tool.parameters(), &self.folders)?;
        let page = arguments.count(&PAGE).unwrap_or(1).max(1);
        let question = (tool.name, arguments.apart_from(&PAGE));
        let reply = match self.last_answer.take() {
            Some((last_question, reply)) if page > 1 && last_question == question => reply,
            _ => (tool.answer)(&arguments)?,
        };
        let blocks = reply.page(page);
        self.last_answer = Some((question, reply));
        blocks
    }
}
