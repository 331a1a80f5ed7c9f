//! What is a running server doing just now?

use inferprof_analysis::overview::Overview;
use inferprof_profile::Time;

use crate::load::{self, Part};
use crate::{Error, Observer, Selection};

/// These are over five minutes of a busy engine, and are read in a fraction of a second.
const RECENT_SECTIONS: u64 = 1_000_000;

/// `now` is the Unix time.
pub fn answer(
    selection: &Selection,
    now: Time,
    observer: &dyn Observer,
) -> Result<Overview, Error> {
    let part = Part {
        most_sections: Some(RECENT_SECTIONS),
        ..Part::default()
    };
    let profile = load::latest(&selection.select(observer)?, part, observer)?;
    Ok(Overview::new(profile, now))
}
