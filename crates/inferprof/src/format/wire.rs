//! Integers and text as bytes.

/// Says that some bytes do not follow the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

pub const MAX_VARINT_BYTES: usize = 10;

/// Writes `value` at `at` and returns the position after it.
#[inline(always)]
pub fn put_varint(out: &mut [u8], mut at: usize, mut value: u64) -> usize {
    while value >= 0x80 {
        out[at] = value as u8 | 0x80;
        value >>= 7;
        at += 1;
    }
    out[at] = value as u8;
    at + 1
}

pub fn push_varint(out: &mut Vec<u8>, value: u64) {
    let mut bytes = [0; MAX_VARINT_BYTES];
    let len = put_varint(&mut bytes, 0, value);
    out.extend_from_slice(&bytes[..len]);
}

pub fn push_varints(out: &mut Vec<u8>, values: &[u64]) {
    for &value in values {
        push_varint(out, value);
    }
}

/// Appends `text`, cut to `limit` bytes with an ellipsis to show it.
pub fn push_text(out: &mut Vec<u8>, text: &str, limit: usize) {
    const ELLIPSIS: &str = "…";
    if text.len() <= limit {
        push_varint(out, text.len() as u64);
        out.extend_from_slice(text.as_bytes());
        return;
    }
    let kept = &text[..text.floor_char_boundary(limit - ELLIPSIS.len())];
    push_varint(out, (kept.len() + ELLIPSIS.len()) as u64);
    out.extend_from_slice(kept.as_bytes());
    out.extend_from_slice(ELLIPSIS.as_bytes());
}

/// Maps 0, -1, 1, -2, … to 0, 1, 2, 3, …, so that a small negative number is a short varint.
#[inline(always)]
pub fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

/// Holds the unread part of some bytes.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64, Malformed> {
        // Nearly all numbers of a section take one or two bytes.
        match *self.0 {
            [low @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                return Ok(low.into());
            }
            [low, high @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                return Ok(u64::from(low & 0x7f) | u64::from(high) << 7);
            }
            _ => {}
        }
        let mut value = 0;
        for (index, &byte) in self.0.iter().take(MAX_VARINT_BYTES).enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                self.0 = &self.0[index + 1..];
                return Ok(value);
            }
        }
        Err(Malformed)
    }

    #[inline(always)]
    pub fn signed(&mut self) -> Result<i64, Malformed> {
        self.varint()
            .map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
    }

    pub fn u32(&mut self) -> Result<u32, Malformed> {
        self.varint()?.try_into().map_err(|_| Malformed)
    }

    pub fn float(&mut self) -> Result<f64, Malformed> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or(Malformed)?;
        self.0 = rest;
        Ok(f64::from_le_bytes(*bytes))
    }

    pub fn text(&mut self) -> Result<&'a str, Malformed> {
        let len = self.u32()? as usize;
        let (bytes, rest) = self.0.split_at_checked(len).ok_or(Malformed)?;
        self.0 = rest;
        str::from_utf8(bytes).map_err(|_| Malformed)
    }
}
