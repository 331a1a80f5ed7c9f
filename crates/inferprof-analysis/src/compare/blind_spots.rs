//! Large changes in large sections that their times for each call do not show.

use inferprof_profile::BlindSpot;

use super::comparison::Status;
use super::section_runs::SectionRuns;
use super::thresholds::NOTABLE_GROWTH;

pub fn blind_spot(section: &SectionRuns, status: Status) -> Option<BlindSpot> {
    if !section.matters() {
        return None;
    }
    let share = section.share;
    let factor = section.mean_count().ratio();
    match status {
        Status::Regressed => None,
        Status::Added => Some(BlindSpot::Added { share }),
        Status::Removed => Some(BlindSpot::Removed { share }),
        _ => (factor >= NOTABLE_GROWTH).then_some(BlindSpot::MoreCalls { factor }),
    }
}
