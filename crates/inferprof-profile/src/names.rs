//! Each distinct name is stored once, and rows refer to it by id.

use std::ops::Index;
use std::sync::Arc;

use rustc_hash::FxHashMap;

/// Identifies a name. The default is the empty name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameId(pub u32);

impl NameId {
    pub const EMPTY: Self = Self(0);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub struct Names {
    texts: Vec<Arc<str>>,
    ids: FxHashMap<Arc<str>, NameId>,
    text_bytes: usize,
}

impl Default for Names {
    fn default() -> Self {
        let mut names = Self {
            texts: Vec::new(),
            ids: FxHashMap::default(),
            text_bytes: 0,
        };
        names.intern("");
        names
    }
}

impl Names {
    /// Returns the id of `text`, and stores the text if it is new.
    pub fn intern(&mut self, text: &str) -> NameId {
        if let Some(&id) = self.ids.get(text) {
            return id;
        }
        let id = NameId(self.texts.len() as u32);
        self.text_bytes += text.len();
        let text = Arc::<str>::from(text);
        self.texts.push(text.clone());
        self.ids.insert(text, id);
        id
    }

    /// Returns about how much memory the names take.
    pub fn bytes(&self) -> usize {
        const BYTES_BESIDE_TEXT: usize = 64;
        self.text_bytes + self.texts.len() * BYTES_BESIDE_TEXT
    }

    pub fn find(&self, text: &str) -> Option<NameId> {
        self.ids.get(text).copied()
    }

    /// Returns the names that pass `test`, so that a scan of a table tests each name only once.
    pub fn matching(&self, test: impl Fn(&str) -> bool) -> NameSet {
        self.ids().filter(|&id| test(&self[id])).collect()
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = NameId> + use<> {
        (0..self.texts.len() as u32).map(NameId)
    }

    /// Visits the names in the order of their ids.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(|text| &**text)
    }
}

impl Index<NameId> for Names {
    type Output = str;

    fn index(&self, id: NameId) -> &str {
        &self.texts[id.index()]
    }
}

/// Holds some names, in a form that is quick enough to ask for every row of a table.
#[derive(Clone, Debug, Default)]
pub struct NameSet {
    is_member: Vec<bool>,
}

impl NameSet {
    /// Adds `name`, and returns whether it is new.
    #[inline]
    pub fn insert(&mut self, name: NameId) -> bool {
        if self.is_member.len() <= name.index() {
            self.is_member.resize(name.index() + 1, false);
        }
        !std::mem::replace(&mut self.is_member[name.index()], true)
    }

    #[inline]
    pub fn contains(&self, name: NameId) -> bool {
        self.is_member.get(name.index()) == Some(&true)
    }

    pub fn is_empty(&self) -> bool {
        self.is_member.is_empty()
    }
}

impl Extend<NameId> for NameSet {
    fn extend<I: IntoIterator<Item = NameId>>(&mut self, names: I) {
        for name in names {
            self.insert(name);
        }
    }
}

impl FromIterator<NameId> for NameSet {
    fn from_iter<I: IntoIterator<Item = NameId>>(names: I) -> Self {
        let mut set = Self::default();
        set.extend(names);
        set
    }
}
