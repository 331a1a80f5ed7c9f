//! Puts the records of one process into the profile's tables.

use inferprof::Value;
use inferprof::format as stored;
use inferprof::format::record::{BlockDecoder, Record};
use inferprof::format::serving::RequestRecord;
use inferprof_profile::clues::Clue;
use inferprof_profile::{
    Args, Better, Interval, Lane, LaneId, Mark, MetricSample, NameId, Nanos, PathId, ProcessId,
    Span, SpanDetail, StepEnd, Time,
};
use rustc_hash::FxHashMap;

use super::gpu::GpuRecords;
use super::plan::Need;
use super::requests::{Event, RequestLog};
use super::steps::{Steps, read_usage};
use super::stored_paths::{PathDefinition, StoredPaths};
use super::stretch::Stretches;
use super::ticks::TickConverter;
use crate::builder::ProfileBuilder;

pub struct RecordReader<'a> {
    pub(super) builder: &'a mut ProfileBuilder,
    pub(super) process: ProcessId,
    pub(super) ticks: TickConverter,
    pub(super) stretches: Option<Stretches>,
    /// The spans before this row are those of other logs.
    pub(super) first_span: usize,
    lanes: FxHashMap<stored::LaneId, LaneId>,
    /// Most records are on the lane of the one before them, so this saves a look-up.
    last_lane: Option<(stored::LaneId, LaneId)>,
    pub(super) paths: StoredPaths,
    /// The detail that belongs to the next span.
    detail: Option<SpanDetail>,
    pub(super) gpu: GpuRecords,
    pub(super) steps: Steps,
    partial_note: String,
    pub(super) rest: Remainder,
}

/// What the records held that went into no table.
#[derive(Default)]
pub struct Remainder {
    /// The notes about line profiling, each a JSON object.
    pub notes: Vec<String>,
    pub requests: RequestLog,
    pub latest_start: Option<Time>,
}

impl<'a> RecordReader<'a> {
    pub fn new(
        builder: &'a mut ProfileBuilder,
        process: ProcessId,
        ticks: TickConverter,
        stretches: Option<Stretches>,
    ) -> Self {
        Self {
            first_span: builder.profile.spans.len(),
            builder,
            process,
            ticks,
            stretches,
            lanes: FxHashMap::default(),
            last_lane: None,
            paths: StoredPaths::default(),
            detail: None,
            gpu: GpuRecords::default(),
            steps: Steps::default(),
            partial_note: String::new(),
            rest: Remainder::default(),
        }
    }

    /// Returns the number of bytes that count as unreadable.
    pub fn add_piece(
        &mut self,
        block: &mut BlockDecoder,
        offset: usize,
        bytes: &[u8],
        need: Need,
    ) -> usize {
        let outcome = if need == Need::Events && !self.builder.options.only_lines {
            block.feed(
                offset,
                bytes,
                #[inline(always)]
                |lane, record| self.add(lane, record),
            )
        } else {
            block.feed(offset, bytes, |lane, record| {
                let is_step = matches!(record, Record::Step { .. } | Record::Load(_));
                if is_step && need == Need::Events {
                    self.add_other(lane, record);
                } else {
                    self.add_definition(record);
                }
            })
        };
        outcome.map_or(bytes.len(), |()| 0)
    }

    #[inline]
    fn lane(&mut self, stored: stored::LaneId) -> LaneId {
        if let Some((last, lane)) = self.last_lane
            && last == stored
        {
            return lane;
        }
        let unnamed = Lane {
            process: self.process,
            ..Lane::default()
        };
        let entry = self.lanes.entry(stored);
        let lane = *entry.or_insert_with(|| self.builder.profile.add_lane(unnamed));
        self.last_lane = Some((stored, lane));
        lane
    }

    /// Nearly all records are spans, so only their code is inlined into the decoder's loop.
    #[inline(always)]
    fn add(&mut self, lane: stored::LaneId, record: &Record) {
        let Record::Span { path, start, end } = *record else {
            return self.add_other(lane, record);
        };
        let span = Span {
            interval: Interval::new(self.ticks.time(start), self.ticks.time(end)),
            path: PathId(path.0),
            lane: self.lane(lane),
            category: NameId::EMPTY,
        };
        let spans = &mut self.builder.profile.spans;
        if self.detail.is_some() {
            spans.push(span, self.detail.take());
        } else {
            spans.push(span, None);
        }
    }

    #[inline(never)]
    fn add_other(&mut self, lane: stored::LaneId, record: &Record) {
        match *record {
            Record::Span { .. } | Record::SlowStep { .. } => {}
            Record::Lane { .. }
            | Record::Path { .. }
            | Record::Metadata { .. }
            | Record::Note { .. } => self.add_definition(record),
            Record::Detail {
                suspended_ns,
                ref args,
            } => {
                self.detail = Some(SpanDetail {
                    args: to_args(args),
                    suspended: Nanos(suspended_ns as i64),
                    ..SpanDetail::default()
                });
            }
            Record::Raised { exception } => {
                let name = self.builder.profile.names.intern(exception);
                self.detail.get_or_insert_default().raised = Some(name);
            }
            Record::Timing(timing) => {
                self.detail.get_or_insert_default();
                self.gpu
                    .timings
                    .push((self.builder.profile.spans.len(), timing));
            }
            Record::GpuTime(time) => {
                self.gpu.results.insert(time.pair, time);
            }
            Record::Step { time, phase } => self.add_step(lane, time, phase),
            Record::Load(load) => self.steps.load = load,
            Record::Usage(usage) => self.steps.usage = Some(read_usage(usage)),
            Record::Clue { time, json } => self.add_clue(lane, time, json),
            Record::Batch(ref change) => {
                let lane = self.lane(lane);
                self.steps.change_batch(lane, change);
            }
            Record::Request(ref request) => self.add_request_event(request),
            Record::Mark {
                time,
                name,
                ref args,
            } => self.add_mark(lane, time, name, to_args(args)),
            Record::Metric {
                time,
                name,
                better,
                value,
            } => self.add_metric(time, name, better, value),
        }
    }

    /// Passes over a record that is no definition.
    fn add_definition(&mut self, record: &Record) {
        match *record {
            Record::Lane {
                id,
                parent,
                thread,
                thread_name,
                task_name,
            } => self.define_lane(id, parent, thread, thread_name, task_name),
            Record::Path {
                id,
                parent,
                name,
                category,
            } => self.define_path(id, parent, name, category),
            Record::Note {
                offset,
                length,
                piece,
            } => self.add_note_piece(offset, length, piece),
            Record::Metadata { key, value } => {
                let process = &mut self.builder.profile.processes[self.process.0 as usize];
                process.metadata.insert(key.into(), value.into());
            }
            _ => {}
        }
    }

    fn define_lane(
        &mut self,
        id: stored::LaneId,
        parent: stored::LaneId,
        thread: u64,
        thread_name: &str,
        task_name: &str,
    ) {
        // A parent is older than its child, which rules out cycles.
        let has_parent = parent != stored::LaneId::NONE && parent.0 < id.0;
        let parent = has_parent.then(|| self.lane(parent));
        let id = self.lane(id);
        // Each task has a name of its own, which would take more memory than all else that stays of it.
        let task_name = if self.stretches.is_some() {
            ""
        } else {
            task_name
        };
        self.builder.profile.lanes[id.0 as usize] = Lane {
            process: self.process,
            thread: thread as i64,
            thread_name: self.builder.profile.names.intern(thread_name),
            task_name: self.builder.profile.names.intern(task_name),
            parent,
        };
    }

    fn define_path(
        &mut self,
        id: stored::PathId,
        parent: stored::PathId,
        name: &str,
        category: &str,
    ) {
        if StoredPaths::is_possible(id) {
            let definition = PathDefinition {
                parent,
                name: self.builder.profile.names.intern(name),
                category: self.builder.profile.names.intern(category),
            };
            self.paths.define(id, definition);
        }
    }

    fn add_step(&mut self, lane: stored::LaneId, ticks: u64, phase: &str) {
        let load = std::mem::take(&mut self.steps.load);
        let time = self.ticks.time(ticks);
        let start = load.preset_ticks.map(|length| ticks.saturating_sub(length));
        let step = StepEnd {
            time,
            lane: self.lane(lane),
            phase: self.builder.profile.names.intern(phase),
            length: start.map(|start| time - self.ticks.time(start)),
            has_derived_length: false,
            batch: load.batch,
            tokens: load.tokens,
            usage: self.steps.usage.take(),
        };
        self.steps.add(step);
    }

    /// A clue of a kind that only a later release knows is passed over.
    fn add_clue(&mut self, lane: stored::LaneId, ticks: u64, json: &str) {
        if let Ok(seen) = serde_json::from_str(json) {
            let clue = Clue {
                lane: self.lane(lane),
                time: self.ticks.time(ticks),
                seen,
            };
            self.builder.profile.clues.push(clue);
        }
    }

    fn add_request_event(&mut self, request: &RequestRecord) {
        let age = Nanos(request.age_ns.try_into().unwrap_or(0));
        self.rest.requests.events.push(Event {
            time: self.ticks.time(request.time) + (Nanos::ZERO - age),
            key: request.key.0,
            kind: request.event,
            tokens: request.tokens,
            id: request.id.to_owned(),
        });
    }

    fn add_mark(&mut self, lane: stored::LaneId, ticks: u64, name: &str, args: Option<Args>) {
        let mark = Mark {
            time: self.ticks.time(ticks),
            lane: self.lane(lane),
            name: self.builder.profile.names.intern(name),
            args,
        };
        self.builder.profile.marks.push(mark);
    }

    fn add_metric(
        &mut self,
        ticks: u64,
        name: &str,
        better: Option<inferprof::Better>,
        value: f64,
    ) {
        let better = better.map(|better| match better {
            inferprof::Better::Higher => Better::Higher,
            inferprof::Better::Lower => Better::Lower,
        });
        self.builder.profile.metrics.push(MetricSample {
            time: self.ticks.time(ticks),
            name: self.builder.profile.names.intern(name),
            value,
            better,
        });
    }

    /// A note that lacks a piece never reaches its length, and is dropped when the next one begins.
    fn add_note_piece(&mut self, offset: u64, length: u64, piece: &str) {
        if offset != self.partial_note.len() as u64 {
            self.partial_note.clear();
        }
        self.partial_note.push_str(piece);
        if self.partial_note.len() as u64 == length {
            self.rest.notes.push(std::mem::take(&mut self.partial_note));
        }
    }
}

fn to_json(value: &Value) -> serde_json::Value {
    match *value {
        Value::Bool(flag) => flag.into(),
        Value::Int(number) => number.into(),
        Value::Float(number) if number.is_finite() => number.into(),
        Value::Float(number) => number.to_string().into(),
        Value::Text(ref text) => text.as_str().into(),
        Value::List(ref items) => items.iter().map(to_json).collect(),
        _ => serde_json::Value::Null,
    }
}

fn to_args(args: &[(&str, Value)]) -> Option<Args> {
    let object: serde_json::Map<_, _> = args
        .iter()
        .map(|(key, value)| ((*key).into(), to_json(value)))
        .collect();
    if object.is_empty() {
        None
    } else {
        serde_json::value::to_raw_value(&object).ok()
    }
}
