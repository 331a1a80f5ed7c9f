//! Makes the top of the page: the verdict, the three largest costs, and what to do next.

mod choice;
mod comparison;
mod gpu;
mod lines;
mod parts;
mod remarks;
mod sections;
mod workflow;

pub use choice::answer;
