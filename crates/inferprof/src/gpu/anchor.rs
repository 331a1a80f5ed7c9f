//! Ties one device's clock to the host's, with an event on an idle stream that is watched until it happens.

use std::time::{Duration, Instant};

use super::driver::{Context, Driver, Event, GpuStream, Status};
use crate::clock::Clock;

/// The clocks drift apart by some tens of microseconds a second.
const RENEWAL: Duration = Duration::from_millis(200);
const TRIES: usize = 4;
/// An event that takes longer was queued behind other work, and says too little about when it happened.
const PATIENCE: Duration = Duration::from_micros(500);

pub struct Anchor {
    pub context: Context,
    pub device: u32,
    stream: GpuStream,
    /// The first is the anchor, and the second is for trying.
    events: [Event; 2],
    /// When the anchor happened, once one has.
    ticks: Option<u64>,
    renewed: Option<Instant>,
}

impl Anchor {
    /// `context` must be current, here and in the other methods.
    pub fn new(driver: &dyn Driver, context: Context) -> Status<Self> {
        let (device, stream, events) =
            (driver.device()?, driver.create_stream()?, [driver.create_event()?, driver.create_event()?]);
        Ok(Self { context, device, stream, events, ticks: None, renewed: None })
    }

    /// The anchor's time on the host's clock, and the nanoseconds from it to `event`.
    pub fn locate(&mut self, driver: &dyn Driver, clock: Clock, event: Event) -> Option<(u64, i64)> {
        if self.renewed.is_none_or(|renewed| renewed.elapsed() >= RENEWAL) {
            self.renew(driver, clock);
        }
        Some((self.ticks?, driver.elapsed_ns(self.events[0], event).ok()?))
    }

    fn renew(&mut self, driver: &dyn Driver, clock: Clock) {
        let mut tightest = PATIENCE;
        for _ in 0..TRIES {
            let (began, before) = (Instant::now(), clock.now());
            let mut happened = driver.record(self.events[1], self.stream).map(|()| false);
            while happened == Ok(false) && began.elapsed() < tightest {
                happened = driver.has_happened(self.events[1]);
            }
            let (after, took) = (clock.now(), began.elapsed());
            if happened == Ok(true) && took < tightest {
                self.events.swap(0, 1);
                (self.ticks, tightest) = (Some(before.midpoint(after)), took);
            }
        }
        self.renewed = Some(Instant::now());
    }

    pub fn destroy(self, driver: &dyn Driver) {
        self.events.into_iter().for_each(|event| driver.destroy_event(event));
        driver.destroy_stream(self.stream);
    }
}
