//! A file's bytes, gzipped or not.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

pub fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    let mut file = BufReader::with_capacity(64 << 10, File::open(path)?);
    let gzipped = file.fill_buf()?.starts_with(b"\x1f\x8b");
    Ok(if gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

/// Up to `limit` bytes. A gzip stream that breaks off gives what came before the break.
pub fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match open(path)?.take(limit).read_to_end(&mut bytes) {
        Err(error) if bytes.is_empty() || error.raw_os_error().is_some() => Err(error),
        _ => Ok(bytes),
    }
}
