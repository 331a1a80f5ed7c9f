//! Reads the rows of a profiler's database. Any table and any column may be absent, since they differ between versions.

use std::borrow::Cow;

use inferprof_profile::{Interval, Time};
use rusqlite::{Connection, Result, Row};
use rustc_hash::FxHashSet;

use crate::error::Cause;
use crate::memory::room_for_tables;

/// A row takes about this much of a profile, and at least this much of a database.
const ROW_BYTES: u64 = 80;
const LEAST_STORED_ROW_BYTES: u64 = 16;

pub struct Database<'a> {
    connection: &'a Connection,
    tables: FxHashSet<String>,
}

impl<'a> Database<'a> {
    pub fn new(connection: &'a Connection) -> Result<Self> {
        let mut query =
            connection.prepare("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")?;
        let tables = query
            .query_map([], |row| row.get(0))?
            .collect::<Result<_>>()?;
        Ok(Self { connection, tables })
    }

    /// Returns whether it has a table or a view of this name.
    pub fn has(&self, table: &str) -> bool {
        self.tables.contains(table)
    }

    pub fn has_any_starting_with(&self, prefix: &str) -> bool {
        self.tables.iter().any(|table| table.starts_with(prefix))
    }

    /// Fails if the rows of the tables that `is_read` picks would not fit into memory.
    pub fn check_memory(&self, is_read: impl Fn(&str) -> bool) -> std::result::Result<(), Cause> {
        let number = |query: &str| {
            self.connection
                .query_row(query, [], |row| row.get::<_, i64>(0))
                .unwrap_or(0) as u64
        };
        let events = room_for_tables() / ROW_BYTES;
        // Counting takes a pass over each table, which a small file does not need.
        let file_bytes = number("PRAGMA page_count").saturating_mul(number("PRAGMA page_size"));
        let tables = self.tables.iter().filter(|table| is_read(table));
        let counts = tables.map(|table| {
            number(&format!(
                "SELECT count(*) FROM \"{}\"",
                table.replace('"', "\"\"")
            ))
        });
        if file_bytes / LEAST_STORED_ROW_BYTES > events && counts.sum::<u64>() > events {
            return Err(Cause::TooLarge {
                events: events as usize,
            });
        }
        Ok(())
    }

    /// Visits these columns of each row of `table`. A column that the table lacks is NULL.
    pub fn each<const N: usize>(
        &self,
        table: &str,
        columns: [&str; N],
        mut visit: impl FnMut([Cell; N]),
    ) -> Result<()> {
        if !self.tables.contains(table) {
            return Ok(());
        }
        let all = self.connection.prepare(&format!("SELECT * FROM {table}"))?;
        let selected = columns.map(|column| match all.column_index(column) {
            Ok(_) => format!("\"{column}\""),
            Err(_) => "NULL".to_owned(),
        });
        let query = format!("SELECT {} FROM {table}", selected.join(", "));
        let mut statement = self.connection.prepare(&query)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            visit(std::array::from_fn(|column| Cell { row, column }));
        }
        Ok(())
    }
}

/// Points at one value, which is fetched only when it is asked for.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    row: &'a Row<'a>,
    column: usize,
}

impl<'a> Cell<'a> {
    pub fn integer(self) -> Option<i64> {
        self.row.get_ref(self.column).ok()?.as_i64().ok()
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        let bytes = self.row.get_ref(self.column).ok()?.as_bytes().ok()?;
        Some(String::from_utf8_lossy(bytes))
    }
}

pub fn interval(start: Cell, end: Cell) -> Option<Interval> {
    let start = Time(start.integer()?);
    let end = Time(end.integer()?);
    (start <= end).then_some(Interval { start, end })
}
