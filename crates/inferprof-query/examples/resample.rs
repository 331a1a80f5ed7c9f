//! Replays `inferprof bench` on pairs that are drawn from a pool of real runs, for `make bench`.
//!
//! Its argument is the pool's folder. Each line of its input is one comparison: a list of pairs of runs, counted from
//! the oldest. For each it prints the outcome, the pairs that were needed, and what held up a pass.

use std::error::Error;

use inferprof_analysis::compare::{Doubt, Gate, RunFigures};
use inferprof_analysis::sections::PathFilter;
use inferprof_query::compare::Figures;
use inferprof_query::{Sampling, Selection, Unobserved};

/// `inferprof bench` has this default for `--min-runs`.
const MIN_RUNS: usize = 5;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args().nth(1).ok_or("name the pool's folder")?;
    let catalog = Selection::all_in(folder).select(&Unobserved)?;
    let nothing = Default::default();
    let mut pool = Figures::read(&catalog, &nothing, &Sampling::default(), &Unobserved)?.baseline;
    for figures in &mut pool {
        figures.set_timed_exit(figures.run.exit.ok_or("a run has no exit file")?);
    }
    for line in std::io::stdin().lines() {
        println!(
            "{}",
            replay(&pool, &serde_json::from_str::<Vec<_>>(&line?)?)
        );
    }
    Ok(())
}

fn replay(pool: &[RunFigures], pairs: &[[usize; 2]]) -> serde_json::Value {
    let side = |side: usize| Vec::from_iter(pairs.iter().map(|pair| pool[pair[side]].clone()));
    let (baseline, new) = (side(0), side(1));
    let after = |runs: usize| {
        let gate = Gate::default().for_pairs(runs, MIN_RUNS, pairs.len());
        gate.compare([&baseline[..runs], &new[..runs]], &PathFilter::default())
    };
    let mut looks = (MIN_RUNS..pairs.len()).map(after);
    let settled = looks.find(|comparison| !comparison.could_more_runs_settle());
    let comparison = settled.unwrap_or_else(|| after(pairs.len()));
    let noisy = comparison.doubts.iter().map(|doubt| match doubt {
        Doubt::Noisy { name, .. } => name.clone(),
        other => format!("{other:?}"),
    });
    serde_json::json!({
        "result": comparison.outcome,
        "runs": comparison.runs.new,
        "doubts": Vec::from_iter(noisy),
        "regressions": Vec::from_iter(comparison.regressions().into_iter().map(|(name, _)| name)),
    })
}
