//! Reading a run into memory, or the part of it that a question is about.

use inferprof_formats::{Catalog, ReadError, StoredRun};
use inferprof_profile::{Nanos, Profile, Time, Warning};

use crate::window::Cut;
use crate::{Error, Observer, Progress, Window};

/// A section takes at least this many bytes of a log.
const LEAST_SECTION_BYTES: u64 = 3;

/// Says how much of a run to load.
#[derive(Clone, Copy, Debug, Default)]
pub struct Part {
    pub window: Window,
    /// Without a window, only the end of a recording with more sections than this is loaded.
    pub most_sections: Option<u64>,
    /// These words begin the warning that something was left out. They default to "this is about".
    pub subject: Option<&'static str>,
}

impl Part {
    /// This many sections take about half a gigabyte in any analysis.
    const USUAL_SECTIONS: u64 = 10_000_000;

    /// Stands for the window, or without one for as much of a run's end as is quick to load.
    pub fn usual(window: Window) -> Self {
        Self {
            most_sections: Some(Self::USUAL_SECTIONS),
            ..Self::exactly(window)
        }
    }

    pub fn exactly(window: Window) -> Self {
        Self {
            window,
            ..Self::default()
        }
    }

    pub(crate) fn subject(&self) -> String {
        self.subject.unwrap_or("this is about").to_owned()
    }

    /// Returns where to cut a recording, if anywhere.
    pub(crate) fn cut_of(&self, stored: &StoredRun) -> Result<Option<Cut>, Error> {
        let limit = self
            .most_sections
            .filter(|most| stored.bytes() > most * LEAST_SECTION_BYTES);
        if self.window.is_whole() && limit.is_none() {
            return Ok(None);
        }
        let Some(calendar) = stored.calendar()? else {
            return Ok(None);
        };
        if !self.window.is_whole() {
            return self.window.place(calendar.extent()).map(Some);
        }
        let Some((sections, last)) =
            limit.and_then(|most| Some((most, calendar.last_holding(most)?)))
        else {
            return Ok(None);
        };
        let window = Window {
            last: Some(last.max(Nanos(1))),
            ..Window::default()
        };
        let warning = Warning::OnlyLastPart {
            what: self.subject(),
            last,
            whole: calendar.extent().length(),
            sections,
        };
        Ok(Some(Cut {
            warning,
            ..window.place(calendar.extent())?
        }))
    }
}

pub struct Loaded {
    pub profile: Profile,
    /// If the run was cut, this is the time of its first event.
    pub origin: Option<Time>,
    /// The run has GPU activities, though perhaps not in this part.
    pub has_activities: bool,
}

pub(crate) fn with_progress<T>(
    total_bytes: u64,
    observer: &dyn Observer,
    read: impl FnOnce(inferprof_formats::Progress) -> T,
) -> T {
    observer.progress(Progress::Started { total_bytes });
    let result = read(&|more_bytes| observer.progress(Progress::Read { more_bytes }));
    observer.progress(Progress::Finished);
    result
}

/// Reads all of one run.
pub fn run(stored: &StoredRun, observer: &dyn Observer) -> Result<Profile, ReadError> {
    with_progress(stored.bytes(), observer, |progress| {
        stored.load_with(progress)
    })
}

/// Reads the line timings of one run, without its sections.
pub fn lines(stored: &StoredRun, observer: &dyn Observer) -> Result<Profile, ReadError> {
    with_progress(stored.bytes(), observer, |progress| {
        stored.load_lines(progress)
    })
}

/// Reads a part of one run. Of a recording, the rest is never read.
pub fn part(stored: &StoredRun, part: Part, observer: &dyn Observer) -> Result<Loaded, Error> {
    let mut cut = part.cut_of(stored)?;
    let mut profile = match &cut {
        Some(cut) => with_progress(stored.bytes(), observer, |progress| {
            stored.load_window(cut.interval, progress)
        })?,
        None => run(stored, observer)?,
    };
    if cut.is_none() && !part.window.is_whole() {
        cut = Some(part.window.place(profile.extent())?);
    }
    let has_activities = !profile.activities.is_empty();
    if let Some(cut) = &cut {
        cut.apply(&mut profile);
    }
    Ok(Loaded {
        profile,
        origin: cut.map(|cut| cut.origin),
        has_activities,
    })
}

/// Reads a part of the latest run. What the user should know of that choice is among its warnings.
pub fn latest(catalog: &Catalog, wanted: Part, observer: &dyn Observer) -> Result<Profile, Error> {
    let stored = catalog.runs.last().ok_or(Error::NoRun)?;
    let mut profile = part(stored, wanted, observer)?.profile;
    profile.warnings.extend(warnings_of_latest(catalog));
    Ok(profile)
}

pub(crate) fn warnings_of_latest(catalog: &Catalog) -> impl Iterator<Item = Warning> {
    catalog
        .warnings
        .iter()
        .cloned()
        .chain(choice_of_latest(catalog))
}

/// Returns the warning that the latest run was chosen, if there were others.
pub(crate) fn choice_of_latest(catalog: &Catalog) -> Option<Warning> {
    let [_, .., latest] = &catalog.runs[..] else {
        return None;
    };
    if let Some((id, used)) = latest.stage() {
        let stages = catalog.runs.iter().filter_map(StoredRun::stage);
        let others = stages.filter(|&(other_id, stage)| other_id == id && stage != used);
        let others: Vec<_> = others.map(|(_, stage)| stage.to_owned()).collect();
        if !others.is_empty() {
            let used = used.to_owned();
            return Some(Warning::UsingOneStage {
                id: latest.run.id.clone(),
                used,
                others,
            });
        }
    }
    Some(Warning::UsingLatest {
        id: latest.run.id.clone(),
        runs: catalog.runs.len(),
    })
}
