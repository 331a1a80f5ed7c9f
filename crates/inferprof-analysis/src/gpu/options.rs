//! What a user can choose about the analysis.

use std::io;

use borsh::{BorshDeserialize, BorshSerialize};
use inferprof_profile::Time;
use regex::Regex;

use super::blame::Level;
use super::thresholds::{OverheadThresholds, Thresholds};

#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Options {
    pub thresholds: Thresholds,
    pub overhead_thresholds: OverheadThresholds,
    /// Only ranges of this level are blamed.
    pub by: Option<Level>,
    /// The ranges whose names match this are the steps.
    #[borsh(serialize_with = "write_pattern", deserialize_with = "read_pattern")]
    pub step: Option<Regex>,
    /// The findings get no predicted speed-up.
    pub skips_replay: bool,
    /// The times in the result count from this, or else from the profile's first event.
    pub origin: Option<Time>,
}

fn write_pattern(pattern: &Option<Regex>, out: &mut impl io::Write) -> io::Result<()> {
    pattern.as_ref().map(Regex::as_str).serialize(out)
}

fn read_pattern(input: &mut impl io::Read) -> io::Result<Option<Regex>> {
    let text = Option::<String>::deserialize_reader(input)?;
    text.map(|text| Regex::new(&text).map_err(io::Error::other))
        .transpose()
}
