//! Traces the change of a section down to the section inside it that caused it.

use std::collections::BTreeMap;

use super::comparison::{Row, Status};
use super::section_runs::SectionRuns;
use super::thresholds::EXPLAINING_SHARE;

struct MainChild<'a> {
    path: &'a str,
    /// This is the child's share of the time that its parent gained or lost.
    share: f64,
}

/// Follows each changed section down, for as long as one child has most of the time that was gained or lost.
pub fn explain(rows: &mut BTreeMap<String, Row>, sections: &BTreeMap<&str, SectionRuns>) {
    let main_children = main_children(sections);
    for (path, row) in rows {
        if !matches!(row.status, Status::Regressed | Status::Improved) {
            continue;
        }
        let mut outer = path.as_str();
        while let Some(child) = main_children.get(outer) {
            row.explained_by = Some(child.path.to_owned());
            outer = child.path;
        }
    }
}

/// Returns, by the parent's path, the child that accounts for most of the parent's change.
fn main_children<'a>(
    sections: &BTreeMap<&'a str, SectionRuns>,
) -> BTreeMap<&'a str, MainChild<'a>> {
    let mut main_children = BTreeMap::<&str, MainChild>::new();
    for (&path, child) in sections {
        let found = child.parent();
        let found = found.and_then(|parent| sections.get_key_value(parent));
        let Some((&parent_path, parent)) = found else {
            continue;
        };
        let share = share_of_change(child, parent);
        let best = main_children.get(parent_path);
        if share.is_finite() && share > best.map_or(EXPLAINING_SHARE, |best| best.share) {
            main_children.insert(parent_path, MainChild { path, share });
        }
    }
    main_children
}

/// Returns which share of the change in one call of `parent` happened in its calls of `child`.
fn share_of_change(child: &SectionRuns, parent: &SectionRuns) -> f64 {
    let time = child.mean(|run| run.mean.value);
    let calls = child.mean_count();
    let parent_calls = parent.mean_count();
    let before = time.baseline * calls.baseline / parent_calls.baseline.max(1.0);
    let after = time.new * calls.new / parent_calls.new.max(1.0);
    (after - before) / parent.mean(|run| run.mean.value).difference()
}
