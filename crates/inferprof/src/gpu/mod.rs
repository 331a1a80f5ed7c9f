//! Timing sections on the GPU: what the calling thread does. The [collector] does the rest.

mod anchor;
mod collector;
pub mod driver;
mod pairs;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::format::gpu::{HostOnly, Timing};
use crate::session::Session;
pub use collector::Collector;
use driver::GpuStream;
pub use pairs::Pairs;

/// How to time a section's GPU work. Without a CUDA context, or during graph capture, it gets host time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gpu {
    /// A pair of events on the default stream. The caller never waits.
    Event,
    /// The same on the `CUstream` or `cudaStream_t` with this address, which must outlive the section.
    EventOn(usize),
    /// Waits for the device at both ends, and takes wall time.
    Sync,
}

/// Where an open section's GPU timing stands.
#[derive(Clone, Copy, Debug, Default)]
pub enum GpuState {
    #[default]
    NotAsked,
    Synchronised(GpuStream),
    /// A slot of [`Pairs`].
    Recording(u32),
    Done(Timing),
}

impl Session {
    /// `Gpu::Sync` blocks. It looks at `stream` only to see whether a graph is being captured.
    pub fn begin_on_gpu(self: &Arc<Self>, gpu: Gpu, stream: usize) -> GpuState {
        if !self.has_output() {
            return GpuState::NotAsked;
        }
        let stream = GpuStream(if let Gpu::EventOn(own) = gpu { own } else { stream });
        let begun = driver::current().and_then(|(driver, context)| {
            refuse_capture(driver, stream)?;
            if gpu == Gpu::Sync {
                return driver
                    .synchronise()
                    .map(|()| GpuState::Synchronised(stream))
                    .map_err(|_| HostOnly::DriverError);
            }
            self.collector.start(self, driver)?;
            self.pairs.begin(driver, context, stream).map(GpuState::Recording)
        });
        begun.unwrap_or_else(fall_back)
    }

    pub fn end_on_gpu(&self, state: GpuState) -> GpuState {
        let ended = match state {
            GpuState::NotAsked | GpuState::Done(_) => return state,
            GpuState::Recording(slot) => self.pairs.end(slot).map(|pair| Timing::Event { pair }),
            GpuState::Synchronised(stream) => driver::current().and_then(|(driver, _)| {
                refuse_capture(driver, stream)?;
                let device = driver.synchronise().and_then(|()| driver.device());
                device.map(|device| Timing::Sync { device }).map_err(|_| HostOnly::DriverError)
            }),
        };
        ended.map_or_else(fall_back, GpuState::Done)
    }
}

/// An event recorded during capture becomes an edge of the graph and no time, and synchronising breaks it.
fn refuse_capture(driver: &dyn driver::Driver, stream: GpuStream) -> Result<(), HostOnly> {
    match driver.is_capturing(stream) {
        Ok(false) => Ok(()),
        Ok(true) => Err(HostOnly::Capture),
        Err(_) => Err(HostOnly::DriverError),
    }
}

#[cold]
fn fall_back(reason: HostOnly) -> GpuState {
    static WARNED: AtomicBool = AtomicBool::new(false);
    if reason != HostOnly::Capture && !WARNED.swap(true, Ordering::Relaxed) {
        crate::warn(format_args!("GPU sections get host time for now, because {}", reason.describe().1));
    }
    GpuState::Done(Timing::HostOnly(reason))
}
