//! The columns of each exported table.

use std::rc::Rc;

use inferprof_profile::{
    LaneId, Nanos, PathId, Profile, RangeId, SpanTime, TimedFunction, TimedLine,
};

use super::table::Table;

/// Returns every table, with or without rows. The spans come first.
pub fn tables(profile: &Profile) -> Vec<Table<'_>> {
    vec![
        spans(profile),
        samples(profile),
        activities(profile),
        ranges(profile),
        steps(profile),
        marks(profile),
        metrics(profile),
        lines(profile),
    ]
}

fn unless_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

impl<'a> Table<'a> {
    /// Adds the columns that say where each row happened.
    fn lanes(self, profile: &'a Profile, get: impl Fn(usize) -> LaneId + Copy + 'a) -> Self {
        let lane = move |row| profile.lane(get(row));
        let process = move |row| profile.process(lane(row).process);
        self.integer("rank", move |row| process(row).rank.map(i64::from))
            .integer("pid", move |row| Some(process(row).pid))
            .integer("thread", move |row| Some(lane(row).thread))
            .text("task", move |row| {
                unless_empty(&profile.names[lane(row).task_name])
            })
    }
}

fn spans(profile: &Profile) -> Table<'_> {
    let spans = &profile.spans;
    let names = &profile.names;
    let paths = std::iter::once(PathId::ROOT).chain(profile.paths.ids());
    let path_texts: Vec<Rc<str>> = paths
        .map(|path| profile.paths.text(path, names).into())
        .collect();
    let on_gpu = |row| match spans.detail(row)?.time {
        SpanTime::GpuEvent(interval) => Some(interval),
        _ => None,
    };
    Table::new("spans", spans.len())
        .text("path", move |row| {
            Some(path_texts[spans.paths[row].index()].clone())
        })
        .text("name", |row| Some(&names[profile.span_name(row)]))
        .text("category", |row| {
            unless_empty(&names[spans.categories[row]])
        })
        .integer("start_ns", |row| Some(spans.intervals[row].start.0))
        .integer("duration_ns", |row| Some(spans.intervals[row].length().0))
        .integer("gpu_start_ns", move |row| Some(on_gpu(row)?.start.0))
        .integer("gpu_duration_ns", move |row| Some(on_gpu(row)?.length().0))
        .lanes(profile, |row| spans.lanes[row])
        .text("args", |row| Some(spans.detail(row)?.args.as_ref()?.get()))
}

fn samples(profile: &Profile) -> Table<'_> {
    let mut paths = Vec::new();
    let mut durations = Vec::<Nanos>::new();
    for section in &profile.untimed {
        durations.extend(&section.durations);
        paths.resize(durations.len(), section.path);
    }
    Table::new("samples", durations.len())
        .text("path", move |row| {
            Some(profile.paths.text(paths[row], &profile.names))
        })
        .integer("duration_ns", move |row| Some(durations[row].0))
}

fn activities(profile: &Profile) -> Table<'_> {
    let rows = &profile.activities;
    let device = |row: usize| profile.device(rows[row].device);
    Table::new("gpu", rows.len())
        .text("name", |row| Some(&profile.names[rows[row].name]))
        .text("kind", |row| Some(<&str>::from(rows[row].kind.class())))
        .integer("start_ns", |row| Some(rows[row].interval.start.0))
        .integer("duration_ns", |row| Some(rows[row].interval.length().0))
        .integer("rank", move |row| device(row).rank.map(i64::from))
        .integer("device", move |row| Some(device(row).index))
        .integer("stream", |row| Some(rows[row].stream))
        .integer("bytes", |row| Some(rows[row].kind.bytes() as i64))
        .integer("launch_ns", |row| Some(rows[row].launch?.interval.start.0))
}

fn ranges(profile: &Profile) -> Table<'_> {
    let range = |row: usize| profile.ranges.get(RangeId::new(row));
    Table::new("host_ranges", profile.ranges.len())
        .text("name", move |row| Some(&profile.names[range(row).name]))
        .text("kind", move |row| {
            Some(<&str>::from(range(row).kind.class()))
        })
        .integer("start_ns", move |row| Some(range(row).interval.start.0))
        .integer("duration_ns", move |row| {
            Some(range(row).interval.length().0)
        })
        .lanes(profile, move |row| range(row).lane)
}

fn steps(profile: &Profile) -> Table<'_> {
    let rows = &profile.step_ends;
    Table::new("steps", rows.len())
        .text("phase", |row| Some(&profile.names[rows[row].phase]))
        .integer("end_ns", |row| Some(rows[row].time.0))
        .lanes(profile, |row| rows[row].lane)
}

fn marks(profile: &Profile) -> Table<'_> {
    let rows = &profile.marks;
    Table::new("marks", rows.len())
        .text("name", |row| Some(&profile.names[rows[row].name]))
        .integer("time_ns", |row| Some(rows[row].time.0))
        .lanes(profile, |row| rows[row].lane)
        .text("args", |row| Some(rows[row].args.as_ref()?.get()))
}

fn metrics(profile: &Profile) -> Table<'_> {
    let rows = &profile.metrics;
    Table::new("metrics", rows.len())
        .text("name", |row| Some(&profile.names[rows[row].name]))
        .integer("time_ns", |row| Some(rows[row].time.0))
        .float("value", |row| Some(rows[row].value))
}

#[derive(Clone, Copy)]
struct LineRow<'a> {
    function: &'a TimedFunction,
    line: &'a TimedLine,
}

fn lines(profile: &Profile) -> Table<'_> {
    let mut rows = Vec::new();
    for function in &profile.lines.functions {
        rows.extend(function.lines.iter().map(|line| LineRow { function, line }));
    }
    let rows: Rc<[LineRow]> = rows.into();
    Table::new("lines", rows.len())
        .text("file", of_line(&rows, |row| Some(&row.function.file)))
        .text("function", of_line(&rows, |row| Some(&row.function.name)))
        .integer("line", of_line(&rows, |row| Some(row.line.line.into())))
        .integer(
            "rank",
            of_line(&rows, |row| row.function.rank.map(i64::from)),
        )
        .integer("hits", of_line(&rows, |row| Some(row.line.hits as i64)))
        .integer("ns", of_line(&rows, |row| Some(row.line.time.0)))
        .integer("own_ns", of_line(&rows, |row| Some(row.line.own?.0)))
}

/// Returns a column's function, which shares `rows` with the other columns.
fn of_line<'a, T>(
    rows: &Rc<[LineRow<'a>]>,
    get: fn(LineRow<'a>) -> Option<T>,
) -> impl Fn(usize) -> Option<T> + use<'a, T> {
    let rows = Rc::clone(rows);
    move |row| get(rows[row])
}
