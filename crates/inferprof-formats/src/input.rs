//! Gives a file's bytes, whether it is compressed with gzip or Zstandard or not at all.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::confinement;
use crate::error::Cause;
use crate::memory::room_for_tables;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const MOST_WHOLE_BYTES: u64 = 2 << 30;
/// A file that is read whole takes up to this many times its size once it is decoded.
const TABLE_BYTES_FOR_EACH_BYTE: u64 = 4;
const BUFFER_BYTES: usize = 64 << 10;

/// A function that is told each time how many more bytes of the file, as it is on disk, have been read.
pub type Progress<'a> = &'a (dyn Fn(u64) + Sync);

struct Counted<'a> {
    file: File,
    progress: Progress<'a>,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        (self.progress)(count as u64);
        Ok(count)
    }
}

pub fn open<'a>(path: &Path, progress: Progress<'a>) -> io::Result<Box<dyn Read + Send + 'a>> {
    let file = confinement::open(path)?;
    let mut file = BufReader::with_capacity(BUFFER_BYTES, Counted { file, progress });
    let start = file.fill_buf()?;
    Ok(if start.starts_with(&GZIP_MAGIC) {
        Box::new(MultiGzDecoder::new(file))
    } else if start.starts_with(&ZSTD_MAGIC) {
        Box::new(zstd::Decoder::with_buffer(file)?)
    } else {
        Box::new(file)
    })
}

pub fn is_compressed(path: &Path) -> io::Result<bool> {
    let mut file = BufReader::new(confinement::open(path)?);
    let start = file.fill_buf()?;
    Ok(start.starts_with(&GZIP_MAGIC) || start.starts_with(&ZSTD_MAGIC))
}

/// Reads all of a file whose format cannot be streamed.
pub fn read_whole(path: &Path, progress: Progress) -> Result<Vec<u8>, Cause> {
    let most = MOST_WHOLE_BYTES.min(room_for_tables() / TABLE_BYTES_FOR_EACH_BYTE);
    let too_large = || match most {
        MOST_WHOLE_BYTES => {
            Cause::Unreadable("larger than the limit of 2 GiB for its format".into())
        }
        _ => Cause::Unreadable(format!(
            "its format is read whole, and there is only memory for {} MiB of it",
            most >> 20
        )),
    };
    if path.metadata()?.len() >= most {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    open(path, progress)?.take(most).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == most {
        return Err(too_large());
    }
    Ok(bytes)
}

/// Reads up to `limit` bytes. A compressed stream that breaks off gives what came before the break.
pub fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match open(path, &|_| ())?.take(limit).read_to_end(&mut bytes) {
        Err(error) if bytes.is_empty() || error.raw_os_error().is_some() => Err(error),
        _ => Ok(bytes),
    }
}
