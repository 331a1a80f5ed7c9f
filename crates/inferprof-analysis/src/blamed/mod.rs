//! Chooses the few ranges from which drill-down starts, among those that an analysis of the GPU blames.

use crate::gpu::replay::Replayer;
use crate::gpu::{Analysis, Level, OUTSIDE, RangeTime};

/// Each chosen range has its lines timed, which slows the program, so only a few are chosen.
const MOST_RANGES: usize = 5;
/// This many of the ranges with the most exposed time are each tried in a replay.
const MOST_REPLAYED: usize = 12;
/// A range with less than this share of the worst one's cost is not worth that.
const LEAST_SHARE_OF_WORST: f64 = 0.1;

/// A range that costs time. Only the costs within one list are compared, so each list may have its own unit.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub name: String,
    pub cost: f64,
    pub is_operator: bool,
}

impl Suspect {
    fn of(range: &RangeTime) -> Self {
        Self {
            name: range.name.clone(),
            cost: range.ns.as_f64(),
            is_operator: range.kind == Some(Level::Operator),
        }
    }

    fn has_python_source(&self) -> bool {
        !self.is_operator && self.name != OUTSIDE
    }
}

/// The blamed ranges of all devices.
#[derive(Clone, Debug, Default)]
pub struct Suspects {
    /// These ranges take longer than they did in a baseline.
    pub regressions: Vec<Suspect>,
    /// The GPU waited for these ranges themselves.
    pub causes: Vec<Suspect>,
    /// The GPU waited for these ranges or for what they hold.
    pub enclosing: Vec<Suspect>,
}

impl Suspects {
    pub fn of(analysis: &Analysis) -> Self {
        let mut suspects = Self::default();
        for device in analysis.devices.iter() {
            let attribution = &device.attribution;
            suspects
                .causes
                .extend(attribution.host_by_range.iter().map(Suspect::of));
            suspects.enclosing.extend(
                attribution
                    .host_tree
                    .iter()
                    .map(|row| Suspect::of(&row.range)),
            );
        }
        suspects
    }

    /// Weighs the worst ranges by what a step would save without each, which a replay knows and exposed time does not:
    /// a range may be hidden now and still hold the next launch up, or be exposed and make way for another wait.
    pub fn weigh_by_replay(&mut self, replayer: &Replayer) {
        for suspects in [&mut self.causes, &mut self.enclosing] {
            suspects.retain(Suspect::has_python_source);
            suspects.sort_by(|a, b| b.cost.total_cmp(&a.cost));
            let weigh = |suspect: &Suspect| {
                Some(Suspect {
                    cost: replayer.saving_without(&suspect.name)?.as_f64(),
                    ..suspect.clone()
                })
            };
            let weighed: Vec<_> = suspects
                .iter()
                .take(MOST_REPLAYED)
                .filter_map(weigh)
                .collect();
            if !weighed.is_empty() {
                *suspects = weighed;
            }
        }
    }

    /// Returns the names of the ranges to start from, sorted. A regression says the most. The enclosing ranges are the
    /// last resort: an operator has no Python source, but the range around it has.
    pub fn starting_points(&self) -> Vec<String> {
        let mut names = worst(self.regressions.iter());
        for suspects in [&self.causes, &self.enclosing] {
            if names.is_empty() {
                names = worst(
                    suspects
                        .iter()
                        .filter(|suspect| suspect.has_python_source()),
                );
            }
        }
        names.sort();
        names.dedup();
        names
    }
}

fn worst<'a>(suspects: impl Iterator<Item = &'a Suspect>) -> Vec<String> {
    let mut suspects: Vec<_> = suspects.filter(|suspect| suspect.cost > 0.0).collect();
    suspects.sort_by(|a, b| b.cost.total_cmp(&a.cost));
    suspects.truncate(MOST_RANGES);
    let least = suspects
        .first()
        .map_or(0.0, |worst| worst.cost * LEAST_SHARE_OF_WORST);
    suspects.retain(|suspect| suspect.cost >= least);
    suspects
        .iter()
        .map(|suspect| suspect.name.clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::{OUTSIDE, Suspect, Suspects};

    fn suspect(name: &str, cost: f64) -> Suspect {
        Suspect {
            name: name.into(),
            cost,
            is_operator: name.starts_with("aten::"),
        }
    }

    #[test]
    fn only_the_few_worst_ranges_are_chosen() {
        let chosen = |costs: &[f64]| {
            let causes = costs
                .iter()
                .map(|cost| suspect(&cost.to_string(), *cost))
                .collect();
            Suspects {
                causes,
                ..Suspects::default()
            }
            .starting_points()
        };
        assert_eq!(chosen(&[9.0, 100.0, 10.0, 0.0]), ["10", "100"]);
        assert_eq!(
            chosen(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
            ["2", "3", "4", "5", "6"]
        );
    }

    #[test]
    fn regressions_come_first_and_enclosing_ranges_last() {
        let mut suspects = Suspects {
            regressions: vec![suspect("sample", 1.0)],
            causes: vec![
                suspect("aten::item", 90.0),
                suspect(OUTSIDE, 50.0),
                suspect("prepare", 2.0),
            ],
            enclosing: vec![suspect("step", 92.0), suspect("aten::item", 90.0)],
        };
        assert_eq!(suspects.starting_points(), ["sample"]);
        suspects.regressions.clear();
        assert_eq!(suspects.starting_points(), ["prepare"]);
        suspects.causes.pop();
        assert_eq!(suspects.starting_points(), ["step"]);
    }
}
