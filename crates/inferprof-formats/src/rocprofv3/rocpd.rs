//! The database of rocprofv3. Its tables have a suffix for each process, and views join them under fixed names.

use inferprof_profile::Format;
use serde::Deserialize;

use super::records::{Queue, Record, Records};
use crate::builder::ProfileBuilder;
use crate::error::Cause;
use crate::file_ids::{ListedDevice, Thread};
use crate::input::Progress;
use crate::reader::{FileReport, Head, Identity, StoredFile};
use crate::sqlite::{self, Cell, Database, Unpacked, damaged, interval};

/// The schema stands at the start of a database, and only this one has such tables.
const SIGNS: [&str; 2] = ["rocpd_info_", "rocpd_kernel_dispatch"];

pub fn recognise(head: &Head) -> Option<Identity> {
    let is_ours =
        head.bytes.starts_with(sqlite::MAGIC) && SIGNS.iter().any(|sign| head.text.contains(sign));
    is_ours.then(|| head.identity(Format::Rocprofv3))
}

pub fn read(
    file: &StoredFile,
    progress: Progress,
    builder: &mut ProfileBuilder,
) -> Result<FileReport, Cause> {
    let unpacked = Unpacked::new(&file.path, "unpacked.db", progress)?;
    let connection = sqlite::open(&unpacked.path)?;
    let database = Database::new(&connection).map_err(damaged)?;
    if !database.has("kernels") {
        return Err(Cause::Unreadable(
            "a rocpd database that lacks its view of kernels".into(),
        ));
    }
    database.check_memory(|table| matches!(table, "kernels" | "memory_copies" | "regions"))?;
    let mut records = Records::new(builder);
    read_kernels(&database, &mut records).map_err(damaged)?;
    read_copies(&database, &mut records).map_err(damaged)?;
    read_regions(&database, &mut records).map_err(damaged)?;
    Ok(records.finish(&listed_devices(&database).map_err(damaged)?, file.worker))
}

fn number(cell: Cell) -> i64 {
    cell.integer().unwrap_or(0)
}

fn record<'a>(name: &'a str, [start, end, pid, tid, stack]: [Cell; 5]) -> Record<'a> {
    Record {
        name,
        interval: interval(start, end),
        thread: Thread {
            pid: number(pid),
            tid: number(tid),
        },
        correlation: number(stack),
    }
}

fn read_kernels(database: &Database, records: &mut Records) -> rusqlite::Result<()> {
    let columns = [
        "name",
        "agent_type_index",
        "queue_id",
        "start",
        "end",
        "pid",
        "tid",
        "stack_id",
    ];
    database.each("kernels", columns, |[name, device, queue, common @ ..]| {
        let queue = Queue {
            device: number(device),
            stream: number(queue),
        };
        records.add_dispatch(record(&name.text().unwrap_or_default(), common), queue);
    })
}

fn read_copies(database: &Database, records: &mut Records) -> rusqlite::Result<()> {
    let columns = [
        "name",
        "size",
        "dst_agent_type",
        "dst_agent_type_index",
        "src_agent_type_index",
        "start",
        "end",
        "pid",
        "tid",
        "stack_id",
    ];
    database.each("memory_copies", columns, |cells| {
        let [
            name,
            size,
            destination_type,
            destination,
            source,
            common @ ..,
        ] = cells;
        let goes_to_gpu = destination_type.text().is_some_and(|kind| kind == "GPU");
        let queue = Queue::of_copies(number(if goes_to_gpu { destination } else { source }));
        let bytes = number(size).max(0) as u64;
        records.add_copy(
            record(&name.text().unwrap_or_default(), common),
            queue,
            bytes,
        );
    })
}

#[derive(Deserialize)]
struct MarkerData {
    message: String,
}

fn read_regions(database: &Database, records: &mut Records) -> rusqlite::Result<()> {
    let columns = [
        "name", "category", "extdata", "start", "end", "pid", "tid", "stack_id",
    ];
    database.each("regions", columns, |[name, category, data, common @ ..]| {
        let category = category.text().unwrap_or_default();
        // A marker's row is named after the call that made it.
        let data = category
            .starts_with("MARKER")
            .then(|| data.text())
            .flatten();
        let name = match data.and_then(|data| serde_json::from_str::<MarkerData>(&data).ok()) {
            Some(marker) => marker.message.into(),
            None => name.text().unwrap_or_default(),
        };
        records.add_region(record(&name, common), &category);
    })
}

fn listed_devices(database: &Database) -> rusqlite::Result<Vec<ListedDevice>> {
    let mut devices = Vec::new();
    database.each(
        "rocpd_info_agent",
        ["type", "type_index", "product_name"],
        |[kind, index, name]| {
            if kind.text().is_some_and(|kind| kind == "GPU") {
                let name = name.text().unwrap_or_default().into_owned();
                devices.push(ListedDevice {
                    index: number(index),
                    name,
                });
            }
        },
    )?;
    Ok(devices)
}
