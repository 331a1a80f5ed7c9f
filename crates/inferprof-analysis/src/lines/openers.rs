//! Finds the places in a function that may open a section, and which names each can give it.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use inferprof_profile::Nanos;
use regex::Regex;

use super::body::Body;
use super::syntax::Kind;

/// These are the parts of a text that formatting fills in.
static PLACEHOLDER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\{[^}]*\}|%[\d.]*[sdir]").ok());

/// Says how the source names a section. The later kinds tell more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// The name is in a variable, and may be anything.
    Variable,
    /// A decorator without a name, or a preset, would name the section after the function.
    Function,
    Formatted,
    Literal,
}

#[derive(Debug)]
pub struct Opener {
    pub naming: Naming,
    /// A name has these parts in this order. Between two of them it may have anything.
    parts: Vec<String>,
    /// These lines run inside the section. The first opens it.
    pub lines: RangeInclusive<u32>,
    pub entries: u64,
    /// The lines took this long, suspended or not.
    pub time: Nanos,
}

impl Opener {
    pub fn may_open(&self, name: &str) -> bool {
        let [first, middle @ .., last] = &self.parts[..] else {
            return self.parts.first().is_some_and(|only| only == name);
        };
        let inside = name
            .strip_prefix(first)
            .and_then(|rest| rest.strip_suffix(last));
        let after = |rest: &'_ str, part: &String| Some(rest.find(part)? + part.len());
        inside.is_some_and(|inside| {
            let skip = |from: usize, part| Some(from + after(&inside[from..], part)?);
            middle.iter().try_fold(0, skip).is_some()
        })
    }
}

pub fn openers(body: &Body) -> Vec<Opener> {
    let function = body.function;
    let opener = |(naming, parts), lines: RangeInclusive<u32>, entries| {
        let inside = function
            .lines
            .iter()
            .filter(|line| lines.contains(&line.line));
        Opener {
            naming,
            parts,
            time: inside.map(|line| line.time + line.suspended).sum(),
            lines,
            entries,
        }
    };
    let whole = function.line..=u32::MAX;
    let mut all = Vec::new();
    let texts = function.source_lines().map(|(_, text)| text.trim_start());
    for decorator in texts.take_while(|text| text.starts_with('@')) {
        let name = decorator
            .split_once('(')
            .and_then(|(_, arguments)| name_in(arguments));
        all.extend(name.map(|name| opener(name, whole.clone(), body.calls)));
    }
    let name = (
        Naming::Function,
        vec![section_name(&function.name).to_owned()],
    );
    all.push(opener(name, whole, body.calls));

    for statement in &body.statements {
        let syntax = &statement.syntax;
        for call in syntax.calls.iter().filter(|_| syntax.kind == Kind::With) {
            let anything = || (Naming::Variable, vec![String::new(); 2]);
            let name = name_in(&call.arguments).or((call.name == "section").then(anything));
            let lines = syntax.line..=syntax.block_end;
            // A `with` is hit as it is entered, and again as it is left.
            let entries = statement.hits.div_ceil(2);
            all.extend(name.map(|name| opener(name, lines, entries)));
        }
    }
    all.retain(|opener| opener.entries > 0);
    all
}

/// A decorator leaves out the functions around a local one, and a private method goes by its bare name.
fn section_name(function: &str) -> &str {
    match function.rsplit_once('.') {
        Some((_, bare)) if bare.starts_with('_') && !bare.ends_with("__") => bare,
        _ => function.rsplit("<locals>.").next().unwrap_or(function),
    }
}

/// Returns the name that the first of a call's arguments gives, if that starts with a string.
fn name_in(arguments: &str) -> Option<(Naming, Vec<String>)> {
    let arguments = arguments.trim_start();
    let quoted = arguments.trim_start_matches(['f', 'F', 'r']);
    let has_fields = arguments[..arguments.len() - quoted.len()].contains(['f', 'F']);
    let quote = quoted.chars().next().filter(|c| ['"', '\''].contains(c))?;
    let (text, rest) = quoted[1..].split_once(quote)?;
    let rest = rest.trim_start();
    if !has_fields && !rest.starts_with(['+', '%', '.']) {
        return Some((Naming::Literal, vec![text.to_owned()]));
    }
    let mut parts: Vec<_> = PLACEHOLDER
        .as_ref()?
        .split(text)
        .map(str::to_owned)
        .collect();
    if rest.starts_with('+') {
        parts.push(String::new());
    }
    let has_text = parts.iter().any(|part| !part.is_empty());
    let naming = if has_text {
        Naming::Formatted
    } else {
        Naming::Variable
    };
    Some((naming, parts))
}
