//! Judges each metric in its own direction. One that cannot be compared is a doubt, and never fine.

use std::collections::BTreeSet;

use inferprof_profile::{Better, Warning};

use super::comparison::{Comparison, Doubt, Figure, Row, RowKind, Status};
use super::figures::RunFigures;
use super::judge::{Judge, Stake};
use super::sides::Sides;
use super::t_test::{Estimate, Observation, TTest};

/// These are the values of one metric, in the runs that have it.
type Values = Sides<Vec<f64>>;

pub fn add(runs: Sides<&[&RunFigures]>, judge: &Judge, comparison: &mut Comparison) {
    let all_runs = || runs.baseline.iter().chain(runs.new);
    // A metric without one finite sample has no value, and is known only by its tally.
    let names = all_runs().flat_map(|run| run.metrics.keys().chain(run.work.metrics.keys()));
    for name in names.collect::<BTreeSet<_>>() {
        let value = |run: &&RunFigures| Some(run.metrics.get(name)?.0);
        let values: Values = runs.map(|side| side.iter().filter_map(value).collect());
        let better = all_runs().find_map(|run| run.metrics.get(name)?.1);
        let status = Status::of_presence(&values);
        let mut row = Row::new(RowKind::Metric, status, estimate(&values, judge));
        row.matters = better.is_some();

        if status == Status::Inconclusive {
            let doubt = judge_values(name, &values, better, judge, &mut row);
            if doubt.is_none() && better.is_none() {
                let name = name.clone();
                comparison.warnings.push(Warning::MetricNotJudged { name });
            }
            let mean = |run: &&RunFigures| run.work.metric_means.get(name).copied();
            let means: Option<Values> = runs.try_map(|side| side.iter().map(mean).collect());
            row.mean = means.and_then(|means| estimate(&means, judge));
            let of_mean = better.and_then(|better| judge_mean(name, better, judge, &mut row));
            comparison.doubts.extend(doubt.or(of_mean));
        }
        if is_missing(name, runs) {
            row.status = row.status.min(Status::Removed);
            comparison.doubts.push(Doubt::MetricMissing(name.clone()));
        }
        comparison.metrics.insert(name.clone(), row);
    }
}

/// Returns whether a smaller share of the new runs report the metric than of the baseline's.
fn is_missing(name: &str, runs: Sides<&[&RunFigures]>) -> bool {
    let reports =
        |run: &&&RunFigures| run.metrics.contains_key(name) || run.work.metrics.contains_key(name);
    let shares = runs.map(|side| side.iter().filter(reports).count() as f64 / side.len() as f64);
    shares.new < shares.baseline
}

/// Returns the change of the values' size, if they all have one sign.
fn estimate(values: &Values, judge: &Judge) -> Option<Estimate> {
    let sign = values.baseline.first()?.signum();
    let size = |value: &f64| (value * sign > 0.0).then(|| Observation::exact(value.abs()));
    let mut estimate = TTest::of(values, judge.pairs, size)?.estimate(None);
    estimate.baseline *= sign;
    estimate.new *= sign;
    Some(estimate)
}

fn judge_values(
    name: &str,
    values: &Values,
    better: Option<Better>,
    judge: &Judge,
    row: &mut Row,
) -> Option<Doubt> {
    let is_zero = values.map(|side| side.iter().all(|&value| value == 0.0));
    let not_comparable = Doubt::MetricNotComparable(name.to_owned());
    let Some(better) = better else {
        let has_fallen = is_zero.new && !values.baseline.contains(&0.0);
        return has_fallen.then_some(not_comparable);
    };
    let Some(estimate) = row.typical else {
        // A count of errors is zero when all is well.
        if is_zero.baseline && is_zero.new && better == Better::Lower {
            row.status = Status::Unchanged;
            return None;
        }
        return Some(not_comparable);
    };
    let judgement = judge.judge(estimate, better_size(better, estimate));
    judgement.write_into(row, Figure::Typical);
    judge.doubt(name, judgement, Stake::WHOLE)
}

/// A run's value is its median, which hides a minority of bad samples. Their mean counts once it looks worse.
fn judge_mean(name: &str, better: Better, judge: &Judge, row: &mut Row) -> Option<Doubt> {
    let estimate = row.mean?;
    let judgement = judge.judge(estimate, better_size(better, estimate));
    if row.status == Status::Regressed || judgement.worsening <= judge.threshold {
        return None;
    }
    judgement.write_into(row, Figure::Mean);
    judge.doubt(name, judgement, Stake::WHOLE)
}

/// Returns which way the size of a value improves, which for a negative one is the other way.
fn better_size(better: Better, estimate: Estimate) -> Better {
    match (better, estimate.baseline > 0.0) {
        (Better::Higher, true) | (Better::Lower, false) => Better::Higher,
        _ => Better::Lower,
    }
}
