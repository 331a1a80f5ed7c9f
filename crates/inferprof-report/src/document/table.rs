//! A table, as text and as Markdown.

use comfy_table::{CellAlignment, presets};

use super::target::Target;
use crate::escape;

/// In a terminal, a longer cell is shortened.
pub(crate) const NAME_COLUMNS: usize = 72;

pub(super) struct Column {
    pub title: String,
    /// Text is aligned to the left, and figures to the right.
    pub is_text: bool,
}

pub struct Table {
    pub(super) columns: Vec<Column>,
    pub(super) rows: Vec<Vec<String>>,
    pub(super) targets: Vec<Option<Target>>,
}

impl Table {
    /// Starts a table whose first column holds names, and whose other columns hold figures.
    pub fn new(headers: &[&str]) -> Self {
        let columns = headers.iter().enumerate().map(|(index, &title)| Column {
            title: title.to_owned(),
            is_text: index == 0,
        });
        Self {
            columns: columns.collect(),
            rows: Vec::new(),
            targets: Vec::new(),
        }
    }

    /// Makes the last column one of text.
    pub fn ending_in_text(mut self) -> Self {
        if let Some(last) = self.columns.last_mut() {
            last.is_text = true;
        }
        self
    }

    /// Adds a row. Cells that are missing at its end are empty, and surplus ones are left out.
    pub fn push(&mut self, row: impl IntoIterator<Item = String>) {
        let mut cells = Vec::from_iter(row);
        cells.resize(self.columns.len(), String::new());
        self.rows.push(cells);
    }

    pub fn rows<R: IntoIterator<Item = String>>(
        mut self,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        for row in rows {
            self.push(row);
        }
        self
    }

    /// Says what each row is about, in their order.
    pub fn leading_to(mut self, targets: impl IntoIterator<Item = Option<Target>>) -> Self {
        self.targets.extend(targets);
        self
    }

    pub(super) fn text(&self) -> String {
        let titles = self
            .columns
            .iter()
            .map(|column| escape::terminal(&column.title));
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(titles);
        let text_cell = |cell: &String| escape::shorten(&escape::terminal(cell), NAME_COLUMNS);
        for row in &self.rows {
            table.add_row(row.iter().map(text_cell));
        }
        for (shown, column) in table.column_iter_mut().zip(&self.columns) {
            let alignment = if column.is_text {
                CellAlignment::Left
            } else {
                CellAlignment::Right
            };
            shown.set_padding((0, 2)).set_cell_alignment(alignment);
        }
        table.trim_fmt()
    }

    pub(super) fn markdown(&self) -> String {
        let rule = |column: &Column| if column.is_text { "---" } else { "---:" };
        let titles = self
            .columns
            .iter()
            .map(|column| markdown_cell(&column.title));
        let rules = self.columns.iter().map(|column| rule(column).to_owned());
        let mut lines = vec![markdown_row(titles), markdown_row(rules)];
        for row in &self.rows {
            lines.push(markdown_row(row.iter().map(|cell| markdown_cell(cell))));
        }
        lines.join("\n")
    }
}

fn markdown_row(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |", Vec::from_iter(cells).join(" | "))
}

/// Keeps the indent of a row in a tree, which Markdown would drop.
fn markdown_cell(text: &str) -> String {
    let words = text.trim_start_matches(' ');
    "&nbsp;".repeat(text.len() - words.len()) + &escape::markdown(words)
}
