//! The regression gate.
//!
//! Each run is reduced to [`RunFigures`]. A [`Gate`] then asks whether the new runs did the baseline's work, did it
//! successfully, and were no slower, and returns a [`Comparison`].

mod amounts;
mod blind_spots;
mod comparison;
mod equal_load;
mod explain;
mod failures;
mod figures;
mod gate;
mod judge;
mod metrics;
mod sampling;
mod section_rows;
mod section_runs;
mod setting;
mod sides;
mod t_test;
#[cfg(test)]
mod tests;
mod thresholds;
mod whole;
mod work;

pub use amounts::{Amount, OtherAmount};
pub use comparison::{Comparison, Doubt, Figure, GateResult, Row, RowKind, Status};
pub use failures::{Failures, Subject};
pub use figures::{RunFigures, WALL_TIME};
pub use gate::Gate;
pub use judge::share_of_errors;
pub use sampling::{figures_of_parts, samples_to_judge};
pub use sides::Sides;
pub use t_test::{Estimate, estimate_of_pairs};
pub use thresholds::{ASSUMED_SPREAD, MOST_RUNS_PROMISED};
pub use whole::OUTSIDE;
