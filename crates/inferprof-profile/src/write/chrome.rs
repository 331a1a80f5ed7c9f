//! The Chrome trace format, as chrome://tracing and Perfetto load it.

use std::io::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use super::tracks::Rows;
use crate::{LaneId, NameId, Nanos, ProcessId, Profile, Time};

/// Above every id that Linux gives a thread or a process.
const FIRST_INVENTED_ID: i64 = 1 << 23;

/// A thread, or one task. Lanes with no task of their own are shown on their thread.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Track {
    process: ProcessId,
    thread: i64,
    task: Option<LaneId>,
}

#[derive(Default, Serialize)]
struct Event<'a> {
    ph: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    cat: &'a str,
    pid: i64,
    tid: i64,
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    s: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<&'a RawValue>,
}

struct TraceWriter<'a, W> {
    profile: &'a Profile,
    out: W,
    origin: Time,
    separator: &'static str,
    pids: Vec<i64>,
    tids: FxHashMap<(Track, usize), i64>,
}

pub fn write(profile: &Profile, mut out: impl Write) -> io::Result<()> {
    let starts = profile.spans.intervals.iter().map(|interval| interval.start);
    let instants =
        profile.marks.iter().map(|mark| mark.time).chain(profile.step_ends.iter().map(|step| step.time));
    // Viewers hold times as doubles, which cannot count nanoseconds from 1970.
    let origin =
        starts.chain(instants).chain(profile.metrics.iter().map(|m| m.time)).min().unwrap_or_default();
    let about = json!({"run": profile.run.id, "label": profile.run.label, "metadata": profile.run.metadata});
    write!(
        out,
        r#"{{"displayTimeUnit":"ms","baseTimeNanoseconds":{},"inferprof":{about},"traceEvents":["#,
        origin.0
    )?;
    let mut writer =
        TraceWriter { profile, out, origin, separator: "\n", pids: Vec::new(), tids: Default::default() };
    writer.processes()?;
    writer.spans()?;
    writer.instants()?;
    writer.out.write_all(b"\n]}\n")
}

fn microseconds(length: Nanos) -> f64 {
    length.as_f64() / 1e3
}

impl<W: Write> TraceWriter<'_, W> {
    fn event(&mut self, event: Event) -> io::Result<()> {
        self.out.write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut self.out, &event)?)
    }

    fn name(&mut self, what: &str, pid: i64, tid: i64, name: &str) -> io::Result<()> {
        let args = to_raw_value(&json!({ "name": name }))?;
        self.event(Event { ph: "M", name: what, pid, tid, args: Some(&args), ..Event::default() })
    }

    fn processes(&mut self) -> io::Result<()> {
        let mut taken = FxHashSet::default();
        for (index, process) in self.profile.processes.iter().enumerate() {
            // Two hosts or containers can use the same id.
            let pid = if taken.insert(process.pid) { process.pid } else { FIRST_INVENTED_ID + index as i64 };
            self.pids.push(pid);
            let rank = process.rank.map(|rank| format!("rank {rank}: ")).unwrap_or_default();
            self.name("process_name", pid, 0, &format!("{rank}{}", process.name))?;
        }
        Ok(())
    }

    fn track(&self, id: LaneId) -> Track {
        let lane = self.profile.lane(id);
        Track {
            process: lane.process,
            thread: lane.thread,
            task: (lane.task_name != NameId::EMPTY).then_some(id),
        }
    }

    /// An event at `time` on one of the rows of a lane's track, which is named when first used.
    fn place(&mut self, id: LaneId, row: usize, time: Time) -> io::Result<Event<'static>> {
        let (track, lane, names) = (self.track(id), self.profile.lane(id), &self.profile.names);
        let pid = self.pids[track.process.0 as usize];
        let tid = match self.tids.get(&(track, row)) {
            Some(&tid) => tid,
            None => {
                let own = row == 0 && track.task.is_none() && track.thread < FIRST_INVENTED_ID;
                let tid = if own { track.thread } else { 2 * FIRST_INVENTED_ID + self.tids.len() as i64 };
                self.tids.insert((track, row), tid);
                let thread = match &names[lane.thread_name] {
                    "" => format!("thread {}", lane.thread),
                    name => name.to_owned(),
                };
                let mut name = match track.task {
                    Some(_) => format!("{} on {thread}", &names[lane.task_name]),
                    None => thread,
                };
                name.extend((row > 0).then(|| format!(" (overlap {row})")));
                self.name("thread_name", pid, tid, &name)?;
                tid
            }
        };
        Ok(Event { pid, tid, ts: microseconds(time - self.origin), ..Event::default() })
    }

    fn spans(&mut self) -> io::Result<()> {
        let Profile { spans, names, paths, .. } = self.profile;
        let mut order: Vec<usize> = (0..spans.len()).collect();
        order.sort_by_key(|&row| (spans.intervals[row].nesting_order(), spans.paths[row]));
        let mut rows = FxHashMap::<Track, Rows>::default();
        for index in order {
            let span = spans.get(index);
            let row = rows.entry(self.track(span.lane)).or_default().place(span.interval);
            let placed = self.place(span.lane, row, span.interval.start)?;
            self.event(Event {
                ph: "X",
                name: &names[paths.name(span.path)],
                cat: if span.category == NameId::EMPTY { "section" } else { &names[span.category] },
                dur: Some(microseconds(span.interval.length())),
                args: spans.detail(index).and_then(|detail| detail.args.as_deref()),
                ..placed
            })?;
        }
        Ok(())
    }

    fn instants(&mut self) -> io::Result<()> {
        let Profile { marks, step_ends, metrics, names, .. } = self.profile;
        for mark in marks {
            let instant = Event { ph: "i", s: Some("t"), ..self.place(mark.lane, 0, mark.time)? };
            self.event(Event {
                name: &names[mark.name],
                cat: "mark",
                args: mark.args.as_deref(),
                ..instant
            })?;
        }
        for step in step_ends {
            let instant = Event { ph: "i", s: Some("t"), ..self.place(step.lane, 0, step.time)? };
            let args = to_raw_value(&json!({ "phase": &names[step.phase] }))?;
            self.event(Event { name: "step", cat: "step", args: Some(&args), ..instant })?;
        }
        for sample in metrics.iter().filter(|sample| sample.value.is_finite()) {
            let args = to_raw_value(&json!({ "value": sample.value }))?;
            let (pid, ts) =
                (self.pids.first().copied().unwrap_or_default(), microseconds(sample.time - self.origin));
            let counter = Event { ph: "C", cat: "metric", pid, ts, ..Event::default() };
            self.event(Event { name: &names[sample.name], args: Some(&args), ..counter })?;
        }
        Ok(())
    }
}
