//! Lays a profile out for drawing, as tracks of rows of slices, with no more of them than a page can hold.

mod devices;
mod gather;
mod hosts;
mod labels;
mod launches;
mod layout;
mod places;
mod rows;
mod sections;
mod steps;

pub use gather::{Heading, Owner, TrackKind};
pub use labels::{Detail, Kind, Label, Purpose, Tensor};
pub use launches::{LaunchLink, SliceId};
pub use layout::{Track, Tracks};
pub use rows::Slice;
pub use sections::{LongestCall, SectionLinks};
