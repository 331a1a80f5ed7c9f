//! The part of a run, in time, that a question is about.

use inferprof_profile::{Interval, Nanos, Profile, Time, Warning};

use crate::Error;

/// Both ends count from the run's first event. An end that is not given is open.
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    pub start: Option<Nanos>,
    pub end: Option<Nanos>,
    /// This stands for the last part of the run, in place of both ends.
    pub last: Option<Nanos>,
}

/// A cut is a window on the time axis of one run.
pub(crate) struct Cut {
    pub interval: Interval,
    /// This is the run's first event, from which the user counts.
    pub origin: Time,
    pub warning: Warning,
}

impl Window {
    pub fn is_whole(&self) -> bool {
        self.start.is_none() && self.end.is_none() && self.last.is_none()
    }

    /// Places the window in a run whose events lie in `extent`.
    pub(crate) fn place(&self, extent: Interval) -> Result<Cut, Error> {
        let whole = extent.length();
        let mut from = self.start.unwrap_or_default();
        if let Some(last) = self.last {
            if last <= Nanos::ZERO || self.start.is_some() || self.end.is_some() {
                return Err(Error::InvalidLast);
            }
            from = (whole - last).max(Nanos::ZERO);
        }
        if self.end.is_some_and(|end| end <= from) {
            return Err(Error::EmptyWindow);
        }
        if from > whole {
            return Err(Error::WindowPastEnd { whole });
        }
        // The extent of a recording comes from its index, whose times may be a little off.
        let start = if from == Nanos::ZERO {
            Time(i64::MIN)
        } else {
            extent.start + from
        };
        let end = self.end.map_or(Time(i64::MAX), |end| extent.start + end);
        let to = self.end.unwrap_or(whole).min(whole);
        Ok(Cut {
            interval: Interval::new(start, end),
            origin: extent.start,
            warning: Warning::CutToWindow { from, to, whole },
        })
    }
}

impl Cut {
    pub fn apply(&self, profile: &mut Profile) {
        profile.cut(self.interval);
        profile.warnings.push(self.warning.clone());
    }
}

/// Parses a time such as `250ms`. A number without a unit is in seconds.
pub fn parse_time(text: &str) -> Result<Nanos, &'static str> {
    const EXPECTED: &str = "expected a time such as 5m, 1.5s, 250ms, 40us or 900ns";

    let amount = text.trim_end_matches(char::is_alphabetic);
    let nanoseconds_per_unit = match &text[amount.len()..] {
        "d" => 86_400e9,
        "h" => 3_600e9,
        "m" | "min" => 60e9,
        "" | "s" => 1e9,
        "ms" => 1e6,
        "us" | "µs" => 1e3,
        "ns" => 1.0,
        _ => return Err(EXPECTED),
    };
    match amount.trim().parse::<f64>() {
        Ok(amount) if amount >= 0.0 => Ok(Nanos((amount * nanoseconds_per_unit).round() as i64)),
        _ => Err(EXPECTED),
    }
}
