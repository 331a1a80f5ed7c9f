//! Each test writes its functions as listings: the hits, the nanoseconds for each hit, a bar, and the source.

mod changes;
mod classes;
mod hotspots;
mod listings;
mod sections;
