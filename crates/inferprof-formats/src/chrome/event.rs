//! One trace event, borrowed from the text.

use std::borrow::Cow;
use std::hash::BuildHasher;

use inferprof_profile::{Interval, Nanos, Time};

use crate::file_ids::Thread;
use crate::json::{Flaw, Item, Raw, members, scaled};

/// A trace's times are microseconds, so this power of ten makes them nanoseconds.
const MICROSECONDS: i32 = 3;

#[derive(Default)]
pub struct Event<'a> {
    pub phase: &'a str,
    pub category: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pid: Option<Raw<'a>>,
    tid: Option<Raw<'a>>,
    ts: Option<Raw<'a>>,
    dur: Option<Raw<'a>>,
    /// The events of one asynchronous operation share this id.
    pub id: &'a str,
    pub args: Option<Raw<'a>>,
}

pub fn text(value: Option<Raw>) -> Option<String> {
    Some(value?.text().ok()??.into_owned())
}

pub fn integer(value: Option<Raw>) -> Option<i64> {
    value?.integer()
}

/// `7` and `"7"` are one id. A name, such as `"stream 7"`, gets a number below -1.
fn numeric_id(value: Option<Raw>) -> i64 {
    let hashed = |name: Raw| -2 - (rustc_hash::FxBuildHasher.hash_one(name.0) >> 2) as i64;
    value.map_or(0, |value| value.integer().unwrap_or_else(|| hashed(value)))
}

fn id_as_name(value: Option<Raw>) -> Option<String> {
    text(value).filter(|_| integer(value).is_none())
}

impl<'a> Event<'a> {
    /// Returns the event that `item` starts with, and its length.
    #[inline]
    pub fn parse(item: Item<'a>) -> Result<(Self, usize), Flaw> {
        let mut event = Self::default();
        let mut category = Raw("");
        let mut name = Raw("");
        let length = item.members(
            #[inline(always)]
            |key, value| match key {
                "ph" => event.phase = value.bare(),
                "cat" => category = value,
                "name" => name = value,
                "pid" => event.pid = Some(value),
                "tid" => event.tid = Some(value),
                "ts" => event.ts = Some(value),
                "dur" => event.dur = Some(value),
                "id" | "id2" => event.id = value.bare(),
                "args" => event.args = Some(value),
                _ => {}
            },
        )?;
        event.category = category.text()?.unwrap_or_default();
        event.name = name.text()?.unwrap_or(name.0.into());
        Ok((event, length))
    }

    /// Returns whether the event only seems to end here, because its name has a quote and then closing brackets.
    #[inline]
    pub fn was_cut_short(&self, after: &str) -> bool {
        if !after.starts_with([']', '}']) {
            return false;
        }
        let lacks_time = self.ts.is_none() && matches!(self.phase, "X" | "");
        let rest = after.trim_start_matches([']', '}']);
        let name_goes_on = !rest.trim_start().starts_with([',', '{', '[', '}'])
            && rest
                .lines()
                .next()
                .is_some_and(|line| line.contains("\",") || line.contains("\"}"));
        (lacks_time && !rest.trim().is_empty()) || name_goes_on
    }

    pub fn thread(&self) -> Thread {
        Thread {
            pid: numeric_id(self.pid),
            tid: numeric_id(self.tid),
        }
    }

    /// Returns the process's id if that is a name, and no number.
    pub fn process_name(&self) -> Option<String> {
        id_as_name(self.pid)
    }

    /// Returns the `TP01` of a process whose id is `[TP01] 4002`.
    #[inline]
    pub fn process_label(&self) -> Option<&'a str> {
        Some(self.pid?.0.strip_prefix("\"[")?.split_once(']')?.0)
    }

    /// Returns whether the event lies on the row of the device and the stream that its arguments name.
    pub fn lies_on_stream_row(&self) -> bool {
        let [device, stream] = self.args(["device", "stream"]).map(integer);
        let pid = self
            .pid
            .and_then(|pid| pid.bare().rsplit(' ').next()?.parse().ok());
        device.is_some() && device == pid && stream == Some(self.thread().tid)
    }

    /// Returns the thread's id if that is a name, and no number.
    pub fn thread_name(&self) -> Option<String> {
        id_as_name(self.tid)
    }

    pub fn time(&self) -> Option<Time> {
        scaled(self.ts?.bare(), MICROSECONDS).map(Time)
    }

    pub fn interval(&self) -> Option<Interval> {
        let start = self.time()?;
        let length = match self.dur {
            Some(length) => scaled(length.bare(), MICROSECONDS)?,
            None => 0,
        };
        (length >= 0).then(|| Interval::new(start, start + Nanos(length)))
    }

    pub fn arg(&self, key: &str) -> Option<Raw<'a>> {
        let [value] = self.args([key]);
        value
    }

    /// Returns the arguments with these keys. Those before any damage count.
    pub fn args<const N: usize>(&self, keys: [&str; N]) -> [Option<Raw<'a>>; N] {
        let mut found = [None; N];
        let _ = members(self.args.map_or("", |args| args.0), |key, value| {
            if let Some(index) = keys.iter().position(|wanted| *wanted == key) {
                found[index] = Some(value);
            }
        });
        found
    }
}
