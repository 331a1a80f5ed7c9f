//! Splits objects into their members ahead of the parser, on the thread that would otherwise wait for it.
//!
//! The scout has to guess where an item begins. A wrong guess does no harm: what it finds is true of the text at
//! that place, and the parser only asks about the places where items really begin.

use super::object::{Flaw, Raw, members};

/// After this many wrong guesses the rest of a chunk is left to the parser, which keeps the work linear.
const MOST_MISSES: usize = 8;

/// These are offsets from the start of the object.
#[derive(Clone, Copy)]
struct Member {
    key: (u32, u32),
    value: (u32, u32),
}

struct Object {
    /// This is its offset in the whole text.
    position: u64,
    length: u32,
    /// Its members are these rows of the findings.
    members: (u32, u32),
}

/// Holds the objects that were found in one chunk.
#[derive(Default)]
pub struct Findings {
    objects: Vec<Object>,
    members: Vec<Member>,
    /// The parser has gone past this many of the objects.
    passed: usize,
}

/// An item is the start of a text, whose members may be known already.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub text: &'a str,
    known: Option<(usize, &'a [Member])>,
}

impl<'a> Item<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, known: None }
    }

    /// Visits the members of the object at the start of the text, and returns its length.
    #[inline(always)]
    pub fn members(self, mut visit: impl FnMut(&'a str, Raw<'a>)) -> Result<usize, Flaw> {
        let Some((length, known)) = self.known else {
            return members(self.text, visit);
        };
        let part = |(start, end): (u32, u32)| &self.text[start as usize..end as usize];
        for member in known {
            visit(part(member.key), Raw(part(member.value)));
        }
        Ok(length)
    }
}

impl Findings {
    /// `chunk` begins at `position` in the whole text.
    pub fn of(chunk: &str, position: u64) -> Self {
        let mut findings = Self::default();
        let mut misses = 0;
        let mut start = next_item(chunk, 0);
        while let Some(at) = start.filter(|_| misses < MOST_MISSES) {
            let end = findings
                .add(&chunk[at..], position + at as u64)
                .map(|length| at + length);
            misses += usize::from(end.is_err());
            start = next_item(chunk, end.map_or(at, |end| end - 1));
        }
        findings
    }

    fn add(&mut self, text: &str, position: u64) -> Result<usize, Flaw> {
        let offsets = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            (start as u32, (start + part.len()) as u32)
        };
        let first = self.members.len() as u32;
        let length = members(text, |key, value| {
            self.members.push(Member {
                key: offsets(key),
                value: offsets(value.0),
            });
        })?;
        self.objects.push(Object {
            position,
            length: length as u32,
            members: (first, self.members.len() as u32),
        });
        Ok(length)
    }

    /// Moves on to the first object at or after `position`, and returns whether there is one.
    #[inline]
    pub fn advance_to(&mut self, position: u64) -> bool {
        while self
            .objects
            .get(self.passed)
            .is_some_and(|object| object.position < position)
        {
            self.passed += 1;
        }
        self.passed < self.objects.len()
    }

    /// Returns the item at the start of `text`, which lies at `position`.
    #[inline]
    pub fn item<'a>(&'a self, text: &'a str, position: u64) -> Item<'a> {
        let object = self
            .objects
            .get(self.passed)
            .filter(|object| object.position == position);
        let known = object.map(|object| {
            let (first, end) = object.members;
            (
                object.length as usize,
                &self.members[first as usize..end as usize],
            )
        });
        Item { text, known }
    }
}

/// Returns the offset of the first opening brace that follows a closing one at or after `from`, and a comma.
#[inline]
fn next_item(chunk: &str, from: usize) -> Option<usize> {
    let mut wanted = b"},{".iter().peekable();
    for (offset, byte) in chunk.as_bytes().iter().enumerate().skip(from) {
        if wanted.next_if_eq(&byte).is_none() && !byte.is_ascii_whitespace() {
            wanted = b"},{".iter().peekable();
            wanted.next_if_eq(&byte);
        }
        if wanted.peek().is_none() {
            return Some(offset);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(item: Item) -> (Result<usize, Flaw>, Vec<(String, String)>) {
        let mut found = Vec::new();
        let length = item.members(|key, value| found.push((key.to_owned(), value.0.to_owned())));
        (length, found)
    }

    #[test]
    fn what_the_scout_finds_is_what_the_parser_would_wherever_a_chunk_begins() {
        let text = r#"[{"a": [{"b": 1}, {"c": 2}]}, {"name": "}, {\"é", "x": {}} , {"d": "f("x")"},{"e": 5}, {"cut"#;
        let mut used = 0;
        for (start, _) in text.char_indices() {
            let mut findings = Findings::of(&text[start..], start as u64);
            for (at, _) in text.match_indices('{') {
                findings.advance_to(at as u64);
                let item = findings.item(&text[at..], at as u64);
                used += usize::from(item.known.is_some());
                assert_eq!(split(item), split(Item::new(&text[at..])));
            }
        }
        assert!(used > text.len());
    }
}
