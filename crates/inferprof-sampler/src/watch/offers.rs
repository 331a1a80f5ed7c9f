//! Which evidence for slow steps this machine offers.

use inferprof::internal::{Meter, Pace};

use super::surroundings::Throttling;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    ProcessorTime,
    RunnableTime,
    Throttling,
    Stacks,
    SystemCalls,
}

/// Tries each source in the calling process, and says whether it works.
pub fn offers() -> [(Offer, bool); 5] {
    let mut meter = Meter::start();
    #[cfg(target_os = "linux")]
    let (reads_stacks, reads_system_calls) = (
        crate::stacks::may_read_own_memory(),
        super::stack::read_system_call(inferprof::internal::thread_id()).is_some(),
    );
    #[cfg(not(target_os = "linux"))]
    let (reads_stacks, reads_system_calls) = (false, false);
    let throttling = Throttling::find();
    [
        (Offer::ProcessorTime, meter.lap(Pace::Late).cpu_ns > 0),
        (Offer::RunnableTime, meter.knows_runnable_time()),
        (Offer::Throttling, throttling.is_offered()),
        (Offer::Stacks, reads_stacks),
        (Offer::SystemCalls, reads_system_calls),
    ]
}
