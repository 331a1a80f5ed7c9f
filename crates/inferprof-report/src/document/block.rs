//! The parts of a document, and how each looks in each kind of output.

use serde::Serialize;

use super::table::Table;
use super::target::Target;
use crate::escape;

const TEXT_COLUMNS: usize = 100;

pub(super) enum Block {
    Title(String),
    Heading(String),
    /// These lines are never wrapped.
    Lines(Vec<String>),
    Paragraph {
        indent: usize,
        text: String,
    },
    Table(Table),
    /// The text is escaped for a terminal already.
    Code {
        language: &'static str,
        text: String,
    },
}

/// This is a block as the page's script reads it.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum HtmlBlock {
    Heading {
        heading: String,
    },
    Paragraphs {
        paragraphs: Vec<String>,
    },
    Table {
        /// For the script, a column is a pair: its title, and whether it holds text.
        columns: Vec<(String, bool)>,
        rows: Vec<Vec<String>>,
        #[serde(skip)]
        targets: Vec<Option<Target>>,
    },
    Code {
        language: &'static str,
        code: Vec<String>,
    },
}

impl Block {
    /// Returns the block as plain text, with the empty line after it. A heading has none.
    pub fn text(&self) -> String {
        match self {
            Self::Title(text) | Self::Heading(text) => escape::terminal(text) + "\n",
            Self::Lines(lines) => {
                let lines: Vec<_> = lines.iter().map(|line| escape::terminal(line)).collect();
                lines.join("\n") + "\n\n"
            }
            Self::Paragraph { indent, text } => wrap(&escape::terminal(text), *indent) + "\n\n",
            Self::Table(table) => table.text() + "\n\n",
            Self::Code { text, .. } => format!("{text}\n\n"),
        }
    }

    pub fn markdown(&self) -> String {
        match self {
            Self::Title(text) => format!("# {}", escape::markdown(text)),
            Self::Heading(text) => format!("## {}", escape::markdown(text)),
            Self::Lines(lines) => {
                let lines: Vec<_> = lines
                    .iter()
                    .map(|line| escape::markdown(line.trim()))
                    .collect();
                lines.join("  \n")
            }
            Self::Paragraph { text, .. } => escape::markdown(text),
            Self::Table(table) => table.markdown(),
            Self::Code { language, text } => {
                let fence = fence_for(text);
                format!("{fence}{language}\n{text}\n{fence}")
            }
        }
    }

    /// Returns the block for the HTML page. A title is left out, since the page's parts have their own.
    pub fn html(&self) -> Option<HtmlBlock> {
        Some(match self {
            Self::Title(_) => return None,
            Self::Heading(text) => HtmlBlock::Heading {
                heading: text.clone(),
            },
            Self::Lines(lines) => HtmlBlock::Paragraphs {
                paragraphs: lines.clone(),
            },
            Self::Paragraph { text, .. } => HtmlBlock::Paragraphs {
                paragraphs: vec![text.clone()],
            },
            Self::Table(Table {
                columns,
                rows,
                targets,
            }) => HtmlBlock::Table {
                columns: columns
                    .iter()
                    .map(|column| (column.title.clone(), column.is_text))
                    .collect(),
                rows: rows.clone(),
                targets: targets.clone(),
            },
            Self::Code { language, text } => HtmlBlock::Code {
                language,
                code: text.lines().map(str::to_owned).collect(),
            },
        })
    }
}

/// Breaks lines only at spaces, so that paths and flags stay whole.
fn wrap(text: &str, indent: usize) -> String {
    let indent = " ".repeat(indent);
    let layout = textwrap::Options::new(TEXT_COLUMNS)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .initial_indent(&indent)
        .subsequent_indent(&indent);
    textwrap::fill(text, layout)
}

/// Returns a fence that is longer than any row of backticks in `code`, which could otherwise end the block.
fn fence_for(code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat((longest + 1).max(3))
}
