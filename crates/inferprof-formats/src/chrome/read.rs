//! Reads one JSON document, and hands its parts to those who understand them.

use std::io::Read;

use inferprof_profile::Format;

use super::cb_timing::CbTiming;
use super::events::Events;
use super::header::Header;
use crate::builder::ProfileBuilder;
use crate::error::Cause;
use crate::input::{self, Progress};
use crate::json::{self, Flaw, Item, Visitor};
use crate::place::Worker;
use crate::reader::{FileReport, Head, Identity, StoredFile};

/// JSON with one of these keys near its start is surely for this reader.
const SIGNS: [&str; 5] = [
    "\"traceEvents\"",
    "\"ph\"",
    "\"schemaVersion\"",
    "\"generation_start\"",
    "\"records\"",
];

pub fn recognise(head: &Head) -> Option<Identity> {
    let is_utf16 = head.bytes.get(1) == Some(&0);
    if is_utf16 || !head.text.starts_with(['{', '[']) {
        return None;
    }
    Some(Identity {
        is_certain: SIGNS.iter().any(|sign| head.text.contains(sign)),
        ..head.identity(Format::Chrome)
    })
}

struct Document<'a> {
    header: Header,
    events: Events<'a>,
    cb_timing: Option<CbTiming>,
    /// The file has a `traceEvents` array, however empty.
    declares_events: bool,
    is_in_records: bool,
}

impl Visitor for Document<'_> {
    fn is_items(&mut self, key: &str) -> bool {
        self.is_in_records = key == "records";
        self.declares_events |= key == "traceEvents";
        matches!(key, "" | "traceEvents" | "records")
    }

    fn item(&mut self, item: Item) -> Result<usize, Flaw> {
        if self.is_in_records {
            self.cb_timing.get_or_insert_default().add(item.text)
        } else {
            self.events.add(item)
        }
    }

    fn check(&mut self) -> Result<(), Cause> {
        self.events
            .check_memory(self.cb_timing.as_ref().map_or(0, CbTiming::len))
    }

    fn member(&mut self, key: &str, value: &str) {
        if matches!(key, "generation_start" | "generation_end") {
            self.cb_timing.get_or_insert_default().add_bound(value);
        } else {
            self.header.add(key, value);
        }
    }

    fn item_key(&self) -> &'static str {
        if self.is_in_records {
            "\"phase\""
        } else {
            "\"ph\""
        }
    }
}

pub fn read(
    file: &StoredFile,
    progress: Progress,
    builder: &mut ProfileBuilder,
) -> Result<FileReport, Cause> {
    read_text(input::open(&file.path, progress)?, file.worker, builder)
}

/// Adds the trace to the profile. If `worker` has no rank, that of the trace counts.
pub fn read_text(
    text: impl Read + Send,
    worker: Worker,
    builder: &mut ProfileBuilder,
) -> Result<FileReport, Cause> {
    let mut document = Document {
        header: Header::default(),
        events: Events::new(builder),
        cb_timing: None,
        declares_events: false,
        is_in_records: false,
    };
    let mut report = FileReport::from(json::read(text, &mut document)?.warnings());
    let header = document.header;
    if document.declares_events || document.events.has_any() {
        report.flaws.extend(document.events.finish(&header, worker));
        report.clock_offset = header.base_time;
    } else {
        let cb_timing = document.cb_timing.ok_or(Cause::Foreign)?;
        builder.profile.run.format = Format::CbTiming;
        report.flaws.extend(cb_timing.finish(&mut builder.profile)?);
    }
    builder.profile.run.metadata.extend(header.metadata);
    Ok(report)
}
