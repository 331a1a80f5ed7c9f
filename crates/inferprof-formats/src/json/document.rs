//! Reads the outline of a trace: an array of items, or an object that has one among other members.

use std::io::Read;

use inferprof_profile::FileFlaw;

use super::limits::{MAX_DEPTH, MAX_ITEM_BYTES};
use super::object::{Flaw, length_of_object};
use super::recovery::end_of_damaged_item;
use super::repair::repair;
use super::scout::Item;
use super::window::{Window, with_window};
use crate::Cause;

const BOM: &str = "\u{feff}";
const ITEMS_BETWEEN_CHECKS: usize = 256;

pub trait Visitor {
    /// Says whether the member `key` is the array to stream. A bare array has the key "".
    fn is_items(&mut self, key: &str) -> bool;
    /// Takes an item, and returns its length. On an error it must change nothing.
    fn item(&mut self, item: Item) -> Result<usize, Flaw>;
    /// It is asked now and then whether reading can go on.
    fn check(&mut self) -> Result<(), Cause> {
        Ok(())
    }
    /// Takes any other member, unless it is larger than an item may be.
    fn member(&mut self, key: &str, value: &str);
    /// Returns a key, in quotes, that every item has and nothing inside an item does.
    fn item_key(&self) -> &'static str;
}

#[derive(Debug, Default)]
pub struct Damage {
    pub repaired: usize,
    pub skipped: usize,
    pub invalid_text: usize,
    pub truncated: bool,
    /// Something that is not JSON follows what was read.
    pub abandoned: bool,
}

pub fn read(source: impl Read + Send, visitor: &mut impl Visitor) -> Result<Damage, Cause> {
    let mut damage = Damage::default();
    let (outcome, reading) = with_window(source, |window| {
        Parser {
            window,
            visitor,
            damage: &mut damage,
        }
        .document()
    });
    damage.invalid_text = reading.invalid;
    match reading.error {
        Some(error) if error.raw_os_error().is_some() => return Err(error.into()),
        Some(_) => damage.truncated = true,
        None => {}
    }
    outcome.map(|()| damage)
}

/// A scanner that follows strings and brackets, and checks nothing else.
#[derive(Default)]
struct Outline {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    /// Returns where the value ends, if it does in `text`.
    fn scan(&mut self, text: &str) -> Result<Option<usize>, Cause> {
        for (index, byte) in text.bytes().enumerate() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' | b'[' if self.depth == MAX_DEPTH => return Err(Cause::TooDeep(MAX_DEPTH)),
                b'{' | b'[' => self.depth += 1,
                b',' | b':' | b'}' | b']' if self.depth == 0 => return Ok(Some(index)),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
        }
        Ok(None)
    }
}

fn check_size(item: &str) -> Result<(), Cause> {
    if item.len() > MAX_ITEM_BYTES {
        Err(Cause::ItemTooLarge(MAX_ITEM_BYTES))
    } else {
        Ok(())
    }
}

struct Parser<'a, 'w, V> {
    window: &'a mut Window<'w>,
    visitor: &'a mut V,
    damage: &'a mut Damage,
}

impl<V: Visitor> Parser<'_, '_, V> {
    fn document(&mut self) -> Result<(), Cause> {
        if self.window.ensure(BOM.len()) && self.window.rest().starts_with(BOM) {
            self.window.consume(BOM.len());
        }
        match self.window.peek_past(b"") {
            Some(b'[') if self.visitor.is_items("") => self.items()?,
            Some(b'{') => self.members()?,
            _ => return Err(Cause::Foreign),
        }
        self.damage.abandoned |= self.window.peek_past(b"").is_some();
        Ok(())
    }

    fn members(&mut self) -> Result<(), Cause> {
        self.window.consume(1);
        while self.window.peek_past(b",") == Some(b'"') {
            let key = self.value()?.unwrap_or_default();
            let key = key.trim().trim_matches('"');
            if self.window.peek_past(b":") == Some(b'[') && self.visitor.is_items(key) {
                self.items()?;
            } else if let Some(value) = self.value()? {
                self.visitor.member(key, value.trim());
            }
        }
        match self.window.peek_past(b"") {
            Some(b'}') => self.window.consume(1),
            Some(_) => {}
            None => self.damage.truncated = true,
        }
        Ok(())
    }

    /// Consumes one value of any size, and returns it if it is whole and small enough.
    fn value(&mut self) -> Result<Option<String>, Cause> {
        let mut outline = Outline::default();
        let mut kept = Some(String::new());
        loop {
            let rest = self.window.rest();
            let end = outline.scan(rest)?;
            let piece = &rest[..end.unwrap_or(rest.len())];
            kept = kept
                .map(|kept| kept + piece)
                .filter(|kept| kept.len() <= MAX_ITEM_BYTES);
            self.window.consume(piece.len());
            if end.is_some() || !self.window.grow() {
                return Ok(kept.filter(|_| end.is_some()));
            }
        }
    }

    fn items(&mut self) -> Result<(), Cause> {
        self.window.consume(1);
        let mut count = 0usize;
        loop {
            count += 1;
            if count.is_multiple_of(ITEMS_BETWEEN_CHECKS) {
                self.visitor.check()?;
            }
            match self.window.peek_past(b",") {
                Some(b']') => {
                    self.window.consume(1);
                    return Ok(());
                }
                None => {
                    self.damage.truncated = true;
                    return Ok(());
                }
                Some(_) => {}
            }
            let outcome = self.visitor.item(self.window.item());
            let rest = self.window.rest();
            match outcome {
                Ok(length) => {
                    check_size(&rest[..length])?;
                    self.window.consume(length);
                }
                Err(Flaw::Incomplete) => {
                    check_size(rest)?;
                    if !self.window.grow() {
                        self.recover()?;
                    }
                }
                Err(Flaw::TooDeep) => return Err(Cause::TooDeep(MAX_DEPTH)),
                Err(Flaw::Malformed) => self.recover()?,
            }
        }
    }

    /// Gets past a damaged item, keeping it if it can be mended.
    fn recover(&mut self) -> Result<(), Cause> {
        // An array is no item, but one that nests too deeply is refused at once.
        if self.window.rest().starts_with('[') {
            self.window.ensure(2 * MAX_DEPTH);
            Outline::default().scan(self.window.rest())?;
        }
        let length = self.length_of_damaged_item()?;
        let rest = self.window.rest();
        let item = &rest[..rest.ceil_char_boundary(length)];
        check_size(item)?;
        if self.visitor.item(Item::new(item)).is_err() {
            let mended = repair(item);
            let is_whole = length_of_object(&mended) == Ok(mended.len());
            if is_whole && self.visitor.item(Item::new(&mended)).is_ok() {
                self.damage.repaired += 1;
            } else {
                self.damage.skipped += 1;
            }
        }
        self.window.consume(item.len());
        Ok(())
    }

    /// Reads on until the item's end is found. Without one, the item takes the rest of the file.
    fn length_of_damaged_item(&mut self) -> Result<usize, Cause> {
        let mut at_end = false;
        loop {
            let rest = self.window.rest();
            match end_of_damaged_item(rest, self.visitor.item_key(), at_end)? {
                Some(length) => return Ok(length),
                None if at_end => return Ok(rest.trim_end().len().max(1).min(rest.len())),
                None if rest.len() > 2 * MAX_ITEM_BYTES => {
                    return Err(Cause::ItemTooLarge(MAX_ITEM_BYTES));
                }
                None => at_end = !self.window.grow(),
            }
        }
    }
}

impl Damage {
    pub fn warnings(&self) -> Vec<FileFlaw> {
        let flaws = [
            (self.repaired > 0).then_some(FileFlaw::RepairedEvents(self.repaired)),
            (self.skipped > 0).then_some(FileFlaw::SkippedEvents(self.skipped)),
            (self.invalid_text > 0).then_some(FileFlaw::InvalidText(self.invalid_text)),
            self.truncated.then_some(FileFlaw::Truncated),
            self.abandoned.then_some(FileFlaw::TrailingText),
        ];
        flaws.into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Names(Vec<String>);

    impl Visitor for Names {
        fn is_items(&mut self, key: &str) -> bool {
            key == "events"
        }

        fn item(&mut self, item: Item) -> Result<usize, Flaw> {
            let mut name = None;
            let length = item.members(|_, value| name = name.or(Some(value)))?;
            let name = name.ok_or(Flaw::Malformed)?.text()?;
            self.0.extend(name.map(String::from));
            Ok(length)
        }

        fn member(&mut self, key: &str, value: &str) {
            self.0.push(format!("{key}={value}"));
        }

        fn item_key(&self) -> &'static str {
            "\"ph\""
        }
    }

    fn names_and_flaws(text: &str) -> (Vec<String>, Vec<FileFlaw>) {
        let mut names = Names::default();
        let damage = read(text.as_bytes(), &mut names).unwrap();
        (names.0, damage.warnings())
    }

    #[test]
    fn a_name_that_was_not_escaped_is_repaired_and_the_rest_is_read() {
        let text =
            r#"{"events": [{"name": "f("x")", "ph": 1}, {"name": "g", "ph": 1}], "rank": 3}"#;
        let (names, flaws) = names_and_flaws(text);
        assert_eq!(names, [r#"f("x")"#, "g", "rank=3"]);
        assert_eq!(flaws, [FileFlaw::RepairedEvents(1)]);
    }

    #[test]
    fn a_cut_file_is_read_up_to_the_cut() {
        let (names, flaws) = names_and_flaws(r#"{"events": [{"name": "f", "ph": 1}, {"name": "g"#);
        assert_eq!(names, ["f"]);
        assert_eq!(flaws, [FileFlaw::SkippedEvents(1), FileFlaw::Truncated]);
    }

    #[test]
    fn nesting_past_the_limit_is_refused() {
        let text = format!(r#"{{"events": [{}"#, "[".repeat(2 * MAX_DEPTH));
        let result = read(text.as_bytes(), &mut Names::default());
        assert!(matches!(result, Err(Cause::TooDeep(MAX_DEPTH))));
    }
}
