//! Turns the path ids of one log into the profile's own.

use inferprof::format::{self as stored, MAX_PATHS, PRESET_CATEGORY, RESERVED_PATHS};
use inferprof_profile::{NameId, Names, PathId, Paths, Profile, Role};

use crate::builder::ProfileBuilder;

/// The name of a section whose definition was in a damaged or missing part of the file.
const UNKNOWN: &str = "(unknown)";

#[derive(Clone, Copy)]
pub struct PathDefinition {
    pub parent: stored::PathId,
    pub name: NameId,
    pub category: NameId,
}

/// The definitions by stored id. They are applied last, because another thread's block may use an id before
/// the block that defines it.
#[derive(Default)]
pub struct StoredPaths {
    definitions: Vec<Option<PathDefinition>>,
    /// This has the profile's path for each stored id. It is empty while it is out of date.
    resolved: Vec<Resolved>,
}

#[derive(Clone, Copy)]
struct Resolved {
    path: PathId,
    category: NameId,
}

impl StoredPaths {
    /// Says whether a recorder could have written `id`. A damaged one must not size the table.
    pub fn is_possible(id: stored::PathId) -> bool {
        id.0 as usize <= MAX_PATHS + RESERVED_PATHS
    }

    pub fn define(&mut self, id: stored::PathId, definition: PathDefinition) {
        let index = id.0 as usize;
        if self.definitions.len() <= index {
            self.definitions.resize(index + 1, None);
        }
        self.definitions[index] = Some(definition);
        self.resolved.clear();
    }

    /// Returns the position of the first of the stored ids `used` that has no definition so far.
    pub fn first_undefined(&self, used: &[PathId]) -> Option<usize> {
        let is_defined =
            |path: &PathId| matches!(self.definitions.get(path.index()), Some(Some(_)));
        used.iter().position(|path| !is_defined(path))
    }

    pub fn has_workflow_steps(&self, builder: &mut ProfileBuilder) -> bool {
        let mut names = self.definitions.iter().flatten().map(|known| known.name);
        names.any(|name| builder.section_has_role(name, &Role::UnnamedWorkflowStep))
    }

    /// Says whether one of the program's own sections has the same path, and must not be pooled with it.
    fn is_taken(&self, preset: &PathDefinition) -> bool {
        self.definitions.iter().flatten().any(|own| {
            own.name == preset.name
                && own.parent == preset.parent
                && own.category != preset.category
        })
    }

    /// Replaces the stored ids in the spans from the row `first_span` on.
    pub fn resolve(&mut self, profile: &mut Profile, first_span: usize) {
        let Profile {
            spans,
            paths,
            names,
            ..
        } = profile;
        if self.resolved.is_empty() {
            self.resolved = self.resolve_definitions(paths, names);
        }
        let categories = &mut spans.categories[first_span..];
        for (path, category) in spans.paths[first_span..].iter_mut().zip(categories) {
            let known = self
                .resolved
                .get(path.index())
                .filter(|_| *path != PathId::ROOT);
            let found = known.copied().unwrap_or_else(|| unknown(paths, names));
            *path = found.path;
            *category = found.category;
        }
    }

    fn resolve_definitions(&self, paths: &mut Paths, names: &mut Names) -> Vec<Resolved> {
        let mut categories = self
            .definitions
            .iter()
            .flatten()
            .map(|known| known.category);
        let preset = categories.find(|&category| &names[category] == PRESET_CATEGORY);

        let mut resolved = vec![Resolved {
            path: PathId::ROOT,
            category: NameId::EMPTY,
        }];
        for definition in self.definitions.iter().skip(1) {
            let Some(definition) = definition else {
                resolved.push(unknown(paths, names));
                continue;
            };
            let parent = resolved.get(definition.parent.0 as usize).copied();
            let parent = parent.unwrap_or_else(|| unknown(paths, names));
            let mut parent = parent.path;
            if Some(definition.category) == preset && self.is_taken(definition) {
                parent = paths.child(parent, definition.category);
            }
            resolved.push(Resolved {
                path: add_path(paths, names, parent, definition),
                category: definition.category,
            });
        }
        resolved
    }
}

#[cold]
fn unknown(paths: &mut Paths, names: &mut Names) -> Resolved {
    Resolved {
        path: paths.child(PathId::ROOT, names.intern(UNKNOWN)),
        category: NameId::EMPTY,
    }
}

/// In the layer that stands in for Reactor's profiler, a name may hold a whole path, and a timer has no parent.
fn add_path(
    paths: &mut Paths,
    names: &mut Names,
    parent: PathId,
    definition: &PathDefinition,
) -> PathId {
    let mut path = match &names[definition.category] {
        "reactor" => parent,
        "reactor_timer" => PathId::ROOT,
        _ => return paths.child(parent, definition.name),
    };
    let key = names[definition.name].to_owned();
    for part in key.split('/') {
        path = paths.child(path, names.intern(part));
    }
    path
}
