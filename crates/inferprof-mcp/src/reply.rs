//! Turns an answer into pages that fit a model's context, each of which says how to get more.

use std::io;

use inferprof_profile::Warning;
use inferprof_report::escape;
use serde_json::Value;

use crate::arguments::Arguments;
use crate::error::Error;
use crate::parameter::{Kind, Parameter};

/// This is about three thousand tokens, and holds the whole text of a usual answer.
const PAGE_BYTES: usize = 10_000;
/// A folder of damaged files has a warning for each, which must not push the answer off its first page.
const WARNINGS_BEFORE_TEXT: usize = 8;
const KEYS_SHOWN: usize = 40;
const KEY_CHARACTERS: usize = 40;

pub const JSON: Parameter = Parameter::new(
    "json",
    Kind::Switch,
    "Reply with the command's JSON, which has exact figures and whole names, and is much longer",
);
pub const POINTER: Parameter = Parameter::new(
    "pointer",
    Kind::Text,
    "Reply with only this part of the JSON: a JSON Pointer, such as /warnings",
);
pub const PAGE: Parameter = Parameter::new("page", Kind::Count, "The page of a long reply, from 1");

/// A reply has at least one page.
pub struct Reply {
    pages: Vec<String>,
    /// This says how to get less, where there is a way besides the tool's own arguments.
    advice: String,
}

impl Reply {
    /// Gives the text or the JSON of a result, whichever the client has asked for.
    pub fn of_result(
        arguments: &Arguments,
        warnings: &[Warning],
        text: impl FnOnce() -> String,
        write_json: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> Result<Self, Error> {
        if !wants_json(arguments) {
            return Ok(Self::of_text(warnings, &text()));
        }
        let mut json = Vec::new();
        write_json(&mut json)?;
        let whole: Value = serde_json::from_slice(&json)?;
        let part = part_at(&whole, &arguments.text(&POINTER).unwrap_or_default())?;
        Ok(Self {
            pages: cut_into_pages(&part.to_string(), ','),
            advice: format!(
                " The pages together are one JSON value. To get only a part of it, use \"pointer\"; it has {}.",
                outline(part)
            ),
        })
    }

    /// The warnings come first, since they say how far the answer can be trusted.
    pub fn of_text(warnings: &[Warning], text: &str) -> Self {
        let line =
            |warning: &Warning| format!("warning: {}\n", escape::terminal(&warning.to_string()));
        let (first, rest) = warnings.split_at(warnings.len().min(WARNINGS_BEFORE_TEXT));
        let mut whole: String = first.iter().map(line).collect();
        if !rest.is_empty() {
            whole += &format!("warning: {} more follow the answer\n", rest.len());
        }
        if !first.is_empty() {
            whole.push('\n');
        }
        whole += text;
        if !rest.is_empty() {
            whole.push('\n');
            whole.extend(rest.iter().map(line));
        }
        Self {
            pages: cut_into_pages(&whole, '\n'),
            advice: String::new(),
        }
    }

    /// Returns the text of a page, and after it a note if there are others. Pages count from 1.
    pub fn page(&self, page: usize) -> Result<Vec<String>, Error> {
        let last = self.pages.len();
        let text = page.checked_sub(1).and_then(|index| self.pages.get(index));
        let mut blocks = vec![text.ok_or(Error::NoSuchPage { page, last })?.clone()];
        if page < last {
            blocks.push(format!(
                "This is page {page} of {last}. For the next, repeat the call with \"page\": {}.{}",
                page + 1,
                self.advice
            ));
        } else if last > 1 {
            blocks.push(format!("This is page {page} of {last}."));
        }
        Ok(blocks)
    }
}

fn wants_json(arguments: &Arguments) -> bool {
    arguments.is_on(&JSON) || arguments.text(&POINTER).is_some()
}

/// A page ends after a `separator`, unless that would leave it less than half full.
fn cut_into_pages(mut text: &str, separator: char) -> Vec<String> {
    let mut pages = Vec::new();
    while text.len() > PAGE_BYTES {
        let fitting = &text[..text.floor_char_boundary(PAGE_BYTES)];
        let last_separator = fitting.rfind(separator).filter(|&at| at >= PAGE_BYTES / 2);
        let (page, rest) = text.split_at(last_separator.map_or(fitting.len(), |at| at + 1));
        pages.push(page.to_owned());
        text = rest;
    }
    pages.push(text.to_owned());
    pages
}

/// If there is nothing at `pointer`, the error says what there is at the longest start of it that leads somewhere.
fn part_at<'a>(whole: &'a Value, pointer: &str) -> Result<&'a Value, Error> {
    whole.pointer(pointer).ok_or_else(|| {
        let mut starts = pointer.rmatch_indices('/').map(|(at, _)| &pointer[..at]);
        let nearest = starts.find_map(|start| Some((start, whole.pointer(start)?)));
        let nearest = match nearest {
            Some(("", _)) => format!("it has {}", outline(whole)),
            Some((start, part)) => format!("'{start}' has {}", outline(part)),
            None => "a pointer starts with /".to_owned(),
        };
        Error::NothingAt {
            pointer: pointer.to_owned(),
            nearest,
        }
    })
}

/// Says what a pointer can lead to inside `value`. A pointer spells `~` as `~0`, and `/` as `~1`.
fn outline(value: &Value) -> String {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let spell = |key: &String| {
                let key = escape::terminal(&key.replace('~', "~0").replace('/', "~1"));
                format!("/{}", escape::truncate(&key, KEY_CHARACTERS))
            };
            let mut keys: Vec<_> = fields.keys().take(KEYS_SHOWN).map(spell).collect();
            if fields.len() > KEYS_SHOWN {
                keys.push(format!("and {} more", fields.len() - KEYS_SHOWN));
            }
            keys.join(", ")
        }
        Value::Array(items) if !items.is_empty() => format!("/0 to /{}", items.len() - 1),
        _ => "no parts".to_owned(),
    }
}
