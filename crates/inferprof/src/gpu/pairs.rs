//! The pool of event pairs. A pair is free, open in a section, or pending until the collector has read it.

use std::sync::Mutex;

use super::driver::{self, Context, Driver, Event, GpuStream};
use super::refuse_capture;
use crate::format::gpu::HostOnly;
use crate::lock;

/// Per context. When the GPU is this far behind, further sections get host time.
pub const MAX_PAIRS: usize = 4096;

#[derive(Clone, Copy)]
pub struct Pair {
    pub slot: u32,
    /// Events work only in the context that made them.
    pub context: Context,
    pub events: [Event; 2],
    pub stream: GpuStream,
    pub number: u64,
}

struct PerContext {
    context: Context,
    made: usize,
    free: Vec<u32>,
}

#[derive(Default)]
struct Inner {
    slots: Vec<Pair>,
    contexts: Vec<PerContext>,
    pending: Vec<Pair>,
    last_number: u64,
    closed: bool,
}

/// The lock is never held across a call to the driver, which can block.
#[derive(Default)]
pub struct Pairs(Mutex<Inner>);

impl Inner {
    fn of(&mut self, context: Context) -> &mut PerContext {
        let index = self.contexts.iter().position(|known| known.context == context).unwrap_or_else(|| {
            // Room for all of them now, so that no section allocates later.
            let total = (self.contexts.len() + 1) * MAX_PAIRS;
            self.slots.reserve(total - self.slots.len());
            self.pending.reserve(total - self.pending.len());
            self.contexts.push(PerContext { context, made: 0, free: Vec::with_capacity(MAX_PAIRS) });
            self.contexts.len() - 1
        });
        &mut self.contexts[index]
    }
}

impl Pairs {
    pub fn begin(&self, driver: &dyn Driver, context: Context, stream: GpuStream) -> Result<u32, HostOnly> {
        let pair = self.take(driver, context, stream)?;
        driver.record(pair.events[0], stream).map(|()| pair.slot).map_err(|_| {
            self.give_back(&pair);
            HostOnly::DriverError
        })
    }

    fn take(&self, driver: &dyn Driver, context: Context, stream: GpuStream) -> Result<Pair, HostOnly> {
        let mut inner = lock(&self.0);
        if inner.closed {
            return Err(HostOnly::DriverError);
        }
        let own = inner.of(context);
        if let Some(slot) = own.free.pop() {
            inner.slots[slot as usize].stream = stream;
            return Ok(inner.slots[slot as usize]);
        }
        if own.made == MAX_PAIRS {
            return Err(HostOnly::Backlog);
        }
        own.made += 1;
        drop(inner);
        let create = || driver.create_event().map_err(|_| HostOnly::DriverError);
        let events = [create()?, create()?];
        let mut inner = lock(&self.0);
        let pair = Pair { slot: inner.slots.len() as u32, context, events, stream, number: 0 };
        inner.slots.push(pair);
        Ok(pair)
    }

    /// Returns the number that the result will have.
    pub fn end(&self, slot: u32) -> Result<u64, HostOnly> {
        let pair = *lock(&self.0).slots.get(slot as usize).ok_or(HostOnly::DriverError)?;
        record_end(&pair).inspect_err(|_| self.give_back(&pair))?;
        let mut inner = lock(&self.0);
        inner.last_number += 1;
        let number = inner.last_number;
        inner.pending.push(Pair { number, ..pair });
        Ok(number)
    }

    /// Only once it has been read, since recording again overwrites an event.
    pub fn give_back(&self, pair: &Pair) {
        lock(&self.0).of(pair.context).free.push(pair.slot);
    }

    pub fn move_pending(&self, into: &mut Vec<Pair>) {
        into.append(&mut lock(&self.0).pending);
    }

    /// Lends no more, and returns the free pairs for destruction.
    pub fn close(&self) -> Vec<Pair> {
        let Inner { slots, contexts, closed, .. } = &mut *lock(&self.0);
        *closed = true;
        contexts.iter_mut().flat_map(|own| own.free.drain(..)).map(|slot| slots[slot as usize]).collect()
    }
}

/// On the device and stream of the first event, even if the section has switched to others.
fn record_end(pair: &Pair) -> Result<(), HostOnly> {
    let (driver, current) = driver::current()?;
    let switch = |context| if current == pair.context { Ok(()) } else { driver.set_context(Some(context)) };
    switch(pair.context).map_err(|_| HostOnly::DriverError)?;
    let recorded = refuse_capture(driver, pair.stream)
        .and_then(|()| driver.record(pair.events[1], pair.stream).map_err(|_| HostOnly::DriverError));
    let _ = switch(current);
    recorded
}
