//! Reads the tables of one export into the profile.

use inferprof_profile::{FileFlaw, Nanos, RangeClass, Time};
use rusqlite::Result;

use super::devices::Devices;
use super::ids::{Correlation, correlation, pid_without_machine, thread};
use super::nvtx::{NvtxEvent, NvtxEvents};
use super::strings::Strings;
use super::{activities, configurations, synchronisation};
use crate::builder::ProfileBuilder;
use crate::classify::without_version;
use crate::correlations::Correlations;
use crate::file_ids::FileIds;
use crate::impossible::leave_out_impossible;
use crate::place::Worker;
use crate::reader::FileReport;
use crate::sqlite::{Database, interval};

const RANGE_TABLES: [(&str, RangeClass); 3] = [
    ("CUPTI_ACTIVITY_KIND_RUNTIME", RangeClass::Call),
    ("CUPTI_ACTIVITY_KIND_OVERHEAD", RangeClass::Overhead),
    ("PROFILER_OVERHEAD", RangeClass::Overhead),
];

pub fn read(
    database: &Database,
    worker: Worker,
    builder: &mut ProfileBuilder,
) -> Result<FileReport> {
    let start = builder.profile.table_lengths();
    let strings = Strings::read(database)?;
    let devices = Devices::read(database)?;
    let mut file_ids = FileIds::default();
    let mut correlations = Correlations::default();
    let profile = &mut builder.profile;
    let mut untimed = activities::read(
        database,
        &strings,
        &devices,
        profile,
        &mut file_ids,
        &mut correlations,
    )?;
    if builder.options.configurations {
        configurations::read(database, &devices, profile, &mut file_ids)?;
    }
    synchronisation::read(database, &devices, &mut correlations.waits)?;

    let mut host = HostTables {
        database,
        strings: &strings,
        builder,
        file_ids: &mut file_ids,
    };
    untimed += host.read_ranges(&mut correlations)?;
    host.read_nvtx()?;
    host.read_thread_names()?;

    let profile = &mut builder.profile;
    correlations.join(profile, &file_ids);
    file_ids.name_devices(profile, &devices.listed);
    file_ids.set_worker(profile, worker);
    for id in file_ids.processes() {
        let process = &mut profile.processes[id];
        process.pid = pid_without_machine(process.pid);
    }
    let mut flaws = Vec::from_iter((untimed > 0).then_some(FileFlaw::UntimedRows(untimed)));
    flaws.extend(leave_out_impossible(profile, start));
    flaws.extend(dropped_records(database)?);
    let clock_offset = session_start(database)?;
    profile.shift_since(start, clock_offset);
    Ok(FileReport {
        flaws,
        clock_offset,
    })
}

/// Reads the tables that are about threads.
struct HostTables<'a> {
    database: &'a Database<'a>,
    strings: &'a Strings,
    builder: &'a mut ProfileBuilder,
    file_ids: &'a mut FileIds,
}

impl HostTables<'_> {
    /// Returns how many calls had no valid time.
    fn read_ranges(&mut self, correlations: &mut Correlations<Correlation>) -> Result<usize> {
        let mut untimed = 0;
        let columns = ["start", "end", "globalTid", "nameId", "correlationId"];
        for (table, class) in RANGE_TABLES {
            let is_call = class == RangeClass::Call;
            self.database
                .each(table, columns, |[start, end, owner, name, number]| {
                    let Some(interval) = interval(start, end) else {
                        untimed += usize::from(is_call);
                        return;
                    };
                    let profile = &mut self.builder.profile;
                    let name = self.strings.get(name).unwrap_or("(unnamed call)");
                    let name = profile.names.intern(without_version(name));
                    let lane = self.file_ids.lane(profile, thread(owner));
                    let range = self.builder.add_range(class, name, interval, lane);
                    if is_call && let Some(id) = correlation(owner, number) {
                        correlations.add_call(range, id);
                    }
                })?;
        }
        Ok(untimed)
    }

    fn read_nvtx(&mut self) -> Result<()> {
        let mut events = NvtxEvents::default();
        let columns = ["start", "end", "globalTid", "text", "textId", "eventType"];
        self.database.each("NVTX_EVENTS", columns, |cells| {
            let [start, end, owner, text, text_id, event_type] = cells;
            let Some(start) = start.integer() else {
                return;
            };
            let own_text = text.text();
            let text = own_text.as_deref().or_else(|| self.strings.get(text_id));
            let event = NvtxEvent {
                event_type: event_type.integer(),
                start: Time(start),
                end: end.integer().map(Time),
                lane: self.file_ids.lane(&mut self.builder.profile, thread(owner)),
                text: text.unwrap_or("(unnamed range)"),
            };
            events.add(self.builder, &event);
        })?;
        events.finish(self.builder);
        Ok(())
    }

    fn read_thread_names(&mut self) -> Result<()> {
        let profile = &mut self.builder.profile;
        self.database
            .each("ThreadNames", ["globalTid", "nameId"], |[owner, name]| {
                if owner.integer().is_some()
                    && let Some(lane) = self.file_ids.known_lane(thread(owner))
                    && let Some(name) = self.strings.get(name)
                {
                    profile.lanes[lane].thread_name = profile.names.intern(name);
                }
            })
    }
}

/// Nsight says what it lost in notes such as "Number of incomplete CUPTI events dropped: 24806."
fn dropped_records(database: &Database) -> Result<Option<FileFlaw>> {
    let mut dropped = 0u64;
    database.each("DIAGNOSTIC_EVENT", ["text"], |[note]| {
        let note = note.text().unwrap_or_default();
        let is_of_gpu = note.contains("CUPTI") || note.contains("CUDA");
        if is_of_gpu && note.to_lowercase().contains("dropped") {
            let mut numbers = note
                .split_whitespace()
                .filter_map(|word| word.trim_end_matches(['.', ',']).parse().ok());
            dropped = dropped.saturating_add(numbers.next().unwrap_or(0));
        }
    })?;
    Ok((dropped > 0).then_some(FileFlaw::DroppedRecords(dropped)))
}

/// Returns how long after the Unix epoch the export's times begin.
fn session_start(database: &Database) -> Result<Nanos> {
    let mut start = Nanos::ZERO;
    database.each(
        "TARGET_INFO_SESSION_START_TIME",
        ["utcEpochNs"],
        |[time]| {
            start = Nanos(time.integer().unwrap_or(0));
        },
    )?;
    Ok(start)
}
