//! Finds the iterations of the main loop, with or without a GPU, and says which of them are warm-up.

mod all_reduces;
mod find;
mod inferred;
mod layers;
mod marked;
mod repeats;
mod sequence;
mod step;
#[cfg(test)]
mod tests;
mod thresholds;
mod warm_up;

pub use find::{find_steps, with_warm_up};
pub use step::{Step, StepSource, Steps};
