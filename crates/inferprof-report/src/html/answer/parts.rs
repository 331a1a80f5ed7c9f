//! The parts of the answer, as the page's script reads them.

use serde::Serialize;

use crate::html::links::Link;

/// The answer lists this many costs.
pub const COSTS: usize = 3;

#[derive(Default, Serialize)]
pub struct Answer {
    pub verdict: String,
    pub tone: Tone,
    pub summary: String,
    pub split: Vec<Share>,
    pub remarks: Vec<Remark>,
    pub costs_heading: &'static str,
    /// These words say over which time the costs are, where that is not the whole run.
    pub costs_scope: String,
    pub costs: Vec<Cost>,
    pub next: Vec<Next>,
}

/// The tone is the class that colours the verdict.
#[derive(Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    #[default]
    #[serde(rename = "")]
    Plain,
    Good,
    Bad,
}

/// This is one part of the bar that divides the whole: its name, the class of its colour, and its share.
#[derive(Serialize)]
pub struct Share(pub &'static str, pub &'static str, pub f64);

/// A remark is the answer of another part of the page, in a sentence.
#[derive(Serialize)]
pub struct Remark {
    pub text: String,
    /// The words of `invitation` lead to the place in the timeline, or else to the part of the page with this id.
    pub invitation: &'static str,
    pub link: Option<Link>,
    pub part: &'static str,
}

#[derive(Serialize)]
pub struct Cost {
    pub name: String,
    pub figure: String,
    pub detail: String,
    /// The cost links to the section with this path.
    pub section: Option<String>,
    /// Or it links to the function with this index, at this line.
    pub line: Option<(usize, u32)>,
    /// Or it links to this place in the timeline.
    pub link: Option<Link>,
}

impl Cost {
    pub fn unlinked(name: String, figure: String, detail: String) -> Self {
        Self {
            name,
            figure,
            detail,
            section: None,
            line: None,
            link: None,
        }
    }

    pub fn leading_to(self, link: Option<Link>) -> Self {
        Self { link, ..self }
    }

    pub fn of_section(name: &str, figure: String, detail: String) -> Self {
        Self {
            section: Some(name.into()),
            ..Self::unlinked(name.into(), figure, detail)
        }
    }
}

#[derive(Serialize)]
pub struct Next {
    /// These words say what the advice is about.
    pub lead: Option<String>,
    pub text: String,
    pub command: Option<String>,
}

impl Next {
    pub fn advice(text: String) -> Self {
        Self {
            lead: None,
            text,
            command: None,
        }
    }

    pub fn command(purpose: &str, command: String) -> Self {
        Self {
            lead: None,
            text: format!("{purpose}:"),
            command: Some(command),
        }
    }
}
