//! Gives the blame as a list that adds up, and as a tree of inclusive totals.

use std::cmp::Reverse;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::Nanos;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::stacks::Level;
use super::tally::{Blame, Range, Tally};
use crate::gpu::thresholds::LEAST_IN_TREE;

#[derive(Clone, Debug, Serialize, BorshSerialize, BorshDeserialize)]
pub struct RangeTime {
    pub name: String,
    /// Time outside any range has no kind.
    pub kind: Option<Level>,
    /// The GPU waited for the range in this time, which is called exposed.
    pub ns: Nanos,
    /// The range ran in this time while the GPU was busy.
    pub hidden_ns: Nanos,
}

#[derive(Clone, Debug, Serialize, BorshSerialize, BorshDeserialize)]
pub struct TreeRow {
    pub depth: usize,
    #[serde(flatten)]
    pub range: RangeTime,
}

#[derive(Clone, Debug, Default, Serialize, BorshSerialize, BorshDeserialize)]
pub struct Attribution {
    /// The largest comes first, and together they are the host time.
    pub host_by_range: Vec<RangeTime>,
    /// The rows are in depth-first order, and the smallest ranges are left out.
    pub host_tree: Vec<TreeRow>,
}

#[derive(Default)]
struct Node {
    range: Option<Range>,
    /// This includes the tallies of the nodes below.
    tally: Tally,
    children: FxHashMap<Option<Range>, usize>,
}

const ROOT: usize = 0;

impl Blame<'_> {
    pub fn attribution(&self) -> Attribution {
        let mut host_by_range = Vec::new();
        for (cause, tally) in self.by_cause() {
            if tally.exposed > Nanos::ZERO {
                host_by_range.push(self.range_time(cause, tally));
            }
        }
        host_by_range.sort_by(|a, b| b.ns.cmp(&a.ns).then_with(|| a.name.cmp(&b.name)));
        let mut host_tree = self.rows(&self.nodes());
        // A cluster keeps these for hundreds of ranks.
        host_by_range.shrink_to_fit();
        host_tree.shrink_to_fit();
        Attribution {
            host_by_range,
            host_tree,
        }
    }

    fn range_time(&self, range: Option<Range>, tally: Tally) -> RangeTime {
        RangeTime {
            name: self.name(range).to_owned(),
            kind: range.map(|range| range.level),
            ns: tally.exposed,
            hidden_ns: tally.hidden,
        }
    }

    fn nodes(&self) -> Vec<Node> {
        let mut nodes = vec![Node::default()];
        for (stack, &tally) in &self.tallies {
            nodes[ROOT].tally += tally;
            let trail = &self.trails[stack];
            if trail.is_empty() {
                add_below(&mut nodes, ROOT, None, tally);
            }
            let mut parent = ROOT;
            for &range in trail {
                parent = add_below(&mut nodes, parent, Some(range), tally);
            }
        }
        nodes
    }

    /// This uses a stack of its own, since a trail can be deeper than recursion could go.
    fn rows(&self, nodes: &[Node]) -> Vec<TreeRow> {
        let mut rows = Vec::new();
        let mut pending = vec![(ROOT, 0)];
        while let Some((index, depth)) = pending.pop() {
            let node = &nodes[index];
            if index != ROOT {
                rows.push(TreeRow {
                    depth: depth - 1,
                    range: self.range_time(node.range, node.tally),
                });
            }
            let mut children: Vec<_> = node.children.values().copied().collect();
            children.retain(|&child| is_worth_a_row(nodes[child].tally, nodes[ROOT].tally));
            // The largest is pushed last, so that it is taken first.
            children.sort_by_key(|&child| {
                let Node { range, tally, .. } = &nodes[child];
                (tally.exposed, tally.hidden, Reverse(self.name(*range)))
            });
            pending.extend(children.into_iter().map(|child| (child, depth + 1)));
        }
        rows
    }
}

/// Adds `tally` to the child of `parent` for `range`, and returns that child's index.
fn add_below(nodes: &mut Vec<Node>, parent: usize, range: Option<Range>, tally: Tally) -> usize {
    let unused = nodes.len();
    let child = *nodes[parent].children.entry(range).or_insert(unused);
    if child == unused {
        nodes.push(Node {
            range,
            ..Node::default()
        });
    }
    nodes[child].tally += tally;
    child
}

fn is_worth_a_row(tally: Tally, total: Tally) -> bool {
    tally.exposed.share_of(total.exposed) >= LEAST_IN_TREE
        || tally.hidden.share_of(total.hidden) >= LEAST_IN_TREE
}
