//! Sorts trace events into the profile's tables.

use inferprof_profile::{
    Activity, ActivityClass, Args, FileFlaw, Format, Interval, LaneId, Mark, MetricSample,
    RangeClass, StepEnd, TableLengths, Time,
};

use super::activities;
use super::edges::{Edges, Side};
use super::event::{Event, integer, text};
use super::header::Header;
use super::kineto::{self, Meaning};
use super::lanes::Lanes;
use super::rocprof::{self, Rocprof};
use crate::builder::ProfileBuilder;
use crate::correlations::Correlations;
use crate::error::Cause;
use crate::impossible::leave_out_impossible;
use crate::json::{Flaw, Item};
use crate::nesting::NamedRange;
use crate::place::Worker;
use crate::xla_rows::{self, Unsorted};

/// `--gpu-trace` writes a call of `step()` into PyTorch's trace under this name, followed by the phase.
const MIRRORED_STEP: &str = "inferprof.step:";
/// No analysis needs arguments in bulk, so a huge trace keeps only those of its first events.
const ARGS_BUDGET_BYTES: usize = 64 << 20;

/// The event lacks a valid time, and is skipped.
struct Untimed;

pub struct Events<'a> {
    builder: &'a mut ProfileBuilder,
    start: TableLengths,
    lanes: Lanes,
    correlations: Correlations<i64>,
    unsorted: Vec<Unsorted>,
    /// These events lie on a stream's row, and have a category that we do not know.
    on_stream_rows: Vec<Unsorted>,
    rocprof: Rocprof,
    edges: Edges,
    has_any: bool,
    args_bytes: usize,
    untimed: usize,
}

impl<'a> Events<'a> {
    pub fn new(builder: &'a mut ProfileBuilder) -> Self {
        Self {
            start: builder.profile.table_lengths(),
            builder,
            lanes: Lanes::default(),
            correlations: Correlations::default(),
            unsorted: Vec::new(),
            on_stream_rows: Vec::new(),
            rocprof: Rocprof::default(),
            edges: Edges::default(),
            has_any: false,
            args_bytes: 0,
            untimed: 0,
        }
    }

    pub fn has_any(&self) -> bool {
        self.has_any
    }

    /// `more` is the number of events that the rest of the document holds.
    pub fn check_memory(&mut self, more: usize) -> Result<(), Cause> {
        let ranges = self.unsorted.len() + self.on_stream_rows.len() + self.edges.len();
        // Each of those is copied twice on its way into the spans.
        self.builder.check_memory(more + 2 * ranges)
    }

    /// Adds one event, and returns its length.
    pub fn add(&mut self, item: Item) -> Result<usize, Flaw> {
        let (event, length) = Event::parse(item)?;
        if event.was_cut_short(&item.text[length..]) {
            return Err(Flaw::Malformed);
        }
        self.has_any |= !event.phase.is_empty();
        let outcome = match event.phase {
            "X" if event.category == kineto::REQUEST_CATEGORY => Ok(()),
            "X" => self.add_complete(&event),
            "B" | "b" | "S" => self.add_edge(&event, Side::Begin),
            "E" | "e" | "F" => self.add_edge(&event, Side::End),
            "i" | "I" | "n" | "C" => self.add_instant(&event),
            "M" => {
                self.lanes.add_metadata(&mut self.builder.profile, &event);
                Ok(())
            }
            "s" | "t" if event.category == rocprof::ARROW_CATEGORY => {
                self.rocprof.add_arrow_end(&event);
                Ok(())
            }
            _ => Ok(()),
        };
        self.untimed += usize::from(outcome.is_err());
        Ok(length)
    }

    fn add_complete(&mut self, event: &Event) -> Result<(), Untimed> {
        let interval = || event.interval().ok_or(Untimed);
        match kineto::meaning(&event.category, &event.name) {
            Meaning::Range(class, name) => self.add_range(event, interval()?, class, name),
            Meaning::Gpu(class) => self.add_activity(event, interval()?, class),
            Meaning::Annotation => match event.name.strip_prefix(MIRRORED_STEP) {
                Some(phase) => self.add_step_end(event, interval()?.start, phase),
                None => self.add_unsorted(event, interval()?),
            },
            Meaning::Wait => {
                let part = self.lanes.parts.of_event(event);
                kineto::add_wait(event, part, &mut self.correlations.waits);
            }
            Meaning::GpuEvent => {
                let part = self.lanes.parts.of_event(event);
                kineto::add_gpu_event(event, part, &mut self.correlations.waits);
            }
            Meaning::UnreadDevice => {
                self.builder.profile.run.unread_device = Some(event.category.to_string());
                self.add_unsorted(event, interval()?);
            }
            Meaning::Nothing => {}
            Meaning::Unknown => self.add_unknown(event, interval()?),
        }
        Ok(())
    }

    fn add_unknown(&mut self, event: &Event, interval: Interval) {
        if let Some(exact) = rocprof::interval(event) {
            let section_lane =
                self.rocprof
                    .add(event, exact, self.builder, &mut self.lanes.file_ids);
            if let Some(lane) = section_lane {
                let range = self.named_range(event, exact, lane);
                self.unsorted.push(Unsorted {
                    range,
                    correlation: None,
                });
            }
            return;
        }
        self.add_unsorted(event, interval);
        if !event.category.is_empty() && event.lies_on_stream_row() {
            self.on_stream_rows.extend(self.unsorted.pop());
        }
    }

    fn add_range(&mut self, event: &Event, interval: Interval, class: RangeClass, name: &str) {
        self.builder.profile.run.format = Format::Kineto;
        let lane = self.lane(event);
        let name = self.builder.profile.names.intern(name);
        let range = self.builder.add_range(class, name, interval, lane);
        if class == RangeClass::Call {
            if let Some(id) = integer(event.arg("correlation")) {
                let part = self.lanes.parts.of_event(event);
                self.correlations.add_call(range, part.qualify(id));
            }
        } else if class == RangeClass::Operator {
            if self.builder.wants_operands(name) {
                kineto::add_operands(&mut self.builder.profile, event, range);
            }
            if self.builder.options.sequence_numbers {
                kineto::add_sequence_number(&mut self.builder.profile, event, range);
            }
        }
    }

    fn add_activity(&mut self, event: &Event, interval: Interval, class: ActivityClass) {
        let part = self.lanes.parts.of_event(event);
        let file_ids = &mut self.lanes.file_ids;
        match activities::parse(event, class, part, self.builder, file_ids) {
            Some((activity, correlation)) => {
                let activity = Activity {
                    interval,
                    ..activity
                };
                if self.builder.options.configurations {
                    activities::add_configuration(&mut self.builder.profile, event, &activity);
                }
                self.correlations
                    .add_activity(&mut self.builder.profile, activity, correlation);
            }
            None => self.add_unsorted(event, interval),
        }
    }

    fn add_unsorted(&mut self, event: &Event, interval: Interval) {
        let lane = self.lane(event);
        let range = self.named_range(event, interval, lane);
        // XLA's events have no category, and this id joins a launch to its work.
        let id = event
            .category
            .is_empty()
            .then(|| event.arg("correlation_id"));
        let correlation = integer(id.flatten());
        self.unsorted.push(Unsorted { range, correlation });
    }

    fn add_edge(&mut self, event: &Event, side: Side) -> Result<(), Untimed> {
        let time = event.time().ok_or(Untimed)?;
        let lane = match event.phase {
            "B" | "E" => self.lane(event),
            _ => self.lanes.of_operation(&mut self.builder.profile, event),
        };
        let range = self.named_range(event, Interval::new(time, time), lane);
        self.edges.add(side, range);
        Ok(())
    }

    /// Steps and metrics are read as our own export writes them.
    fn add_instant(&mut self, event: &Event) -> Result<(), Untimed> {
        let is_counter = event.phase == "C";
        let is_foreign_counter = is_counter && event.category != "metric";
        if is_foreign_counter || kineto::is_capture_note(&event.category, &event.name) {
            return Ok(());
        }
        let time = event.time().ok_or(Untimed)?;
        let lane = self.lane(event);
        let name = self.builder.profile.names.intern(&event.name);
        if is_counter {
            if let Some(value) = event
                .arg("value")
                .and_then(|value| value.bare().parse().ok())
            {
                self.builder.profile.metrics.push(MetricSample {
                    time,
                    name,
                    value,
                    better: None,
                });
            }
        } else if event.category == "step" {
            self.add_step_end(event, time, &text(event.arg("phase")).unwrap_or_default());
        } else {
            let args = self.args(event);
            self.builder.profile.marks.push(Mark {
                time,
                lane,
                name,
                args,
            });
        }
        Ok(())
    }

    fn add_step_end(&mut self, event: &Event, time: Time, phase: &str) {
        let lane = self.lane(event);
        let profile = &mut self.builder.profile;
        let phase = profile.names.intern(phase);
        profile.step_ends.push(StepEnd::new(time, lane, phase));
    }

    #[inline]
    fn lane(&mut self, event: &Event) -> LaneId {
        self.lanes.of_thread(&mut self.builder.profile, event)
    }

    fn named_range(&mut self, event: &Event, interval: Interval, lane: LaneId) -> NamedRange {
        NamedRange {
            interval,
            lane,
            name: self.builder.profile.names.intern(&event.name),
            category: self.builder.profile.names.intern(&event.category),
            args: self.args(event),
        }
    }

    /// Returns the event's arguments, if it has any and the budget lasts.
    fn args(&mut self, event: &Event) -> Option<Args> {
        let args = event.args?.0;
        if !args.starts_with('{') || !args.contains('"') {
            return None;
        }
        self.args_bytes += args.len();
        if self.args_bytes > ARGS_BUDGET_BYTES {
            return None;
        }
        serde_json::from_str(args).ok()
    }

    /// Does what needs the whole trace, and returns what the user should be warned of.
    pub fn finish(mut self, header: &Header, worker: Worker) -> Vec<FileFlaw> {
        self.sort_out_stream_rows();
        let builder = self.builder;
        let ends = self.unsorted.iter().map(|each| each.range.interval.end);
        let pairs = self.edges.pair(&builder.profile, ends);
        let paired = pairs.ranges.into_iter().map(|range| Unsorted {
            range,
            correlation: None,
        });
        self.unsorted.extend(paired);
        self.lanes.add_names(&mut builder.profile, self.start.lanes);
        let file_ids = &mut self.lanes.file_ids;
        let sections =
            xla_rows::take_gpu_work(self.unsorted, builder, file_ids, &mut self.correlations);
        builder.add_sections(sections);

        let profile = &mut builder.profile;
        self.correlations.join(profile, file_ids);
        self.rocprof.finish(profile, file_ids);
        file_ids.name_devices(profile, &header.devices);
        let rank = worker.rank.or(header.rank);
        self.lanes.set_workers(profile, Worker { rank, ..worker });
        let impossible = leave_out_impossible(profile, self.start);
        profile.shift_since(self.start, header.base_time);

        let flaws = [
            (self.untimed > 0).then_some(FileFlaw::UntimedEvents(self.untimed)),
            (pairs.unclosed > 0).then_some(FileFlaw::UnclosedEvents(pairs.unclosed)),
            (pairs.unopened > 0).then_some(FileFlaw::UnopenedEvents(pairs.unopened)),
            (self.args_bytes > ARGS_BUDGET_BYTES).then_some(FileFlaw::ArgumentsCut),
        ];
        flaws.into_iter().flatten().chain(impossible).collect()
    }

    /// Beside work that we read, the unknown events on a stream's row are notes on it. Without any, they are the work.
    fn sort_out_stream_rows(&mut self) {
        let profile = &mut self.builder.profile;
        if let Some(first) = self.on_stream_rows.first()
            && profile.activities.len() == self.start.activities
        {
            profile.run.unread_device = Some(profile.names[first.range.category].to_owned());
            self.unsorted.append(&mut self.on_stream_rows);
        }
    }
}
