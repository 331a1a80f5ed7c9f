//! The tree of section paths, such as `request/decode`.

use std::borrow::Cow;

use borsh::{BorshDeserialize, BorshSerialize};
use rustc_hash::FxHashMap;

use crate::names::{NameId, Names};

/// The ranges of a trace nest this many levels deep. All paths in full take space that grows with the square of that.
pub const MOST_DEPTH: usize = 512;

/// Identifies a section name under a given parent. A parent's id is always below its children's.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    BorshSerialize,
    BorshDeserialize,
)]
pub struct PathId(pub u32);

impl PathId {
    /// The root is the parent of top-level sections.
    pub const ROOT: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Node {
    parent: PathId,
    name: NameId,
}

#[derive(Clone, Debug)]
pub struct Paths {
    nodes: Vec<Node>,
    ids: FxHashMap<Node, PathId>,
}

impl Default for Paths {
    fn default() -> Self {
        Self {
            nodes: vec![Node::default()],
            ids: FxHashMap::default(),
        }
    }
}

impl Paths {
    /// Returns the path of `name` under `parent`, and adds it if it is new.
    pub fn child(&mut self, parent: PathId, name: NameId) -> PathId {
        let node = Node { parent, name };
        *self.ids.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            PathId(self.nodes.len() as u32 - 1)
        })
    }

    pub fn parent(&self, path: PathId) -> PathId {
        self.nodes[path.index()].parent
    }

    pub fn name(&self, path: PathId) -> NameId {
        self.nodes[path.index()].name
    }

    /// Returns the length of a table that is indexed by path. The root has an entry too.
    pub fn table_len(&self) -> usize {
        self.nodes.len()
    }

    /// Visits all paths but the root, parents first.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = PathId> + use<> {
        (1..self.nodes.len() as u32).map(PathId)
    }

    /// Visits `path` and then the paths around it, without the root.
    pub fn ancestry(&self, path: PathId) -> impl Iterator<Item = PathId> {
        std::iter::successors(Some(path), |&path| Some(self.parent(path)))
            .take_while(|&path| path != PathId::ROOT)
    }

    /// Returns the path as the user sees it, such as `request/decode`.
    pub fn text(&self, path: PathId, names: &Names) -> String {
        let mut parts: Vec<_> = self
            .ancestry(path)
            .map(|part| escape_name(&names[self.name(part)]))
            .collect();
        parts.reverse();
        parts.join("/")
    }
}

/// Returns a name as it stands in a path, where `a\/b` is one section and `a/b` is two.
pub fn escape_name(name: &str) -> Cow<'_, str> {
    if name.contains(['/', '\\']) {
        name.replace('\\', r"\\").replace('/', r"\/").into()
    } else {
        name.into()
    }
}
