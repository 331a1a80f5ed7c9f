//! What slices say about themselves. They refer to it by index, since there are many of them.

use inferprof_profile::{NameId, Nanos, Profile};
use rustc_hash::FxHashMap;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Step,
    WarmUp,
    Section,
    Mark,
    Module,
    Operator,
    Frame,
    Call,
    Kernel,
    Copy,
    HostGap,
    QueuedGap,
    UnexplainedGap,
    /// This is a whole gap that is mostly not the host's.
    OtherGap,
}

/// Marks the slices that a fix would change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Launch,
    Wait,
    PageableCopy,
}

/// A label is what many slices have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Label {
    pub name: String,
    pub kind: Kind,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub category: String,
    /// This is the full path of a section, or of the one that was open during a gap.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub path: String,
    /// This is a kernel's name with its template and function arguments, where it has any.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub signature: String,
    #[serde(skip)]
    pub purpose: Option<Purpose>,
}

/// A detail is what one slice has for itself, or with only some others of its label.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Detail {
    /// This is the text of a JSON object.
    pub args: Option<Box<str>>,
    /// This names the slice's task or thread, on a track that several share.
    pub owner: Option<String>,
    pub gpu_time: Option<Nanos>,
    pub suspended: Option<Nanos>,
    pub bytes: Option<u64>,
    pub batch: Option<u32>,
    pub tokens: Option<u32>,
    pub inputs: Box<[Tensor]>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Tensor {
    pub shape: Box<[u64]>,
    pub data_type: Option<&'static str>,
}

impl Label {
    pub(super) fn new(name: &str, kind: Kind) -> Self {
        Self {
            name: name.into(),
            kind,
            category: String::new(),
            path: String::new(),
            signature: String::new(),
            purpose: None,
        }
    }

    /// Returns the name that tells a kernel from all others.
    pub fn full_name(&self) -> &str {
        if self.signature.is_empty() {
            &self.name
        } else {
            &self.signature
        }
    }
}

/// This identifies a label without its texts.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct LabelKey {
    pub kind: Kind,
    /// This is the index of a name, or of a section's path.
    pub index: usize,
    pub category: NameId,
    pub purpose: Option<Purpose>,
}

impl LabelKey {
    pub fn of_name(name: NameId, kind: Kind) -> Self {
        Self {
            kind,
            index: name.index(),
            category: NameId::EMPTY,
            purpose: None,
        }
    }
}

#[derive(Default)]
pub(super) struct Descriptions {
    pub labels: Vec<Label>,
    pub details: Vec<Detail>,
    known: FxHashMap<LabelKey, u32>,
    known_by_text: FxHashMap<Label, u32>,
    shared: FxHashMap<Detail, Option<u32>>,
}

impl Descriptions {
    /// Returns the index of the label, and makes it on first use.
    pub fn label(&mut self, key: LabelKey, make: impl FnOnce() -> Label) -> u32 {
        *self.known.entry(key).or_insert_with(|| {
            self.labels.push(make());
            self.labels.len() as u32 - 1
        })
    }

    pub fn label_of_name(&mut self, profile: &Profile, name: NameId, kind: Kind) -> u32 {
        self.label(LabelKey::of_name(name, kind), || {
            Label::new(&profile.names[name], kind)
        })
    }

    /// Returns the index of a label whose name is none of the profile's.
    pub fn label_as_is(&mut self, label: Label) -> u32 {
        *self.known_by_text.entry(label).or_insert_with_key(|label| {
            self.labels.push(label.clone());
            self.labels.len() as u32 - 1
        })
    }

    /// Returns the index of the detail, unless it is empty.
    pub fn detail(&mut self, detail: Detail) -> Option<u32> {
        if detail == Detail::default() {
            return None;
        }
        self.details.push(detail);
        Some(self.details.len() as u32 - 1)
    }

    /// Does the same for a detail that many slices are likely to have, and keeps it only once.
    pub fn shared_detail(&mut self, detail: Detail) -> Option<u32> {
        if let Some(&index) = self.shared.get(&detail) {
            return index;
        }
        let index = self.detail(detail.clone());
        self.shared.insert(detail, index);
        index
    }
}
