//! Borsh, in which summaries travel between processes, has no form for the path of a file. These give it one.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};

pub fn write(path: &Path, out: &mut impl io::Write) -> io::Result<()> {
    path.as_os_str().as_bytes().serialize(out)
}

pub fn read(input: &mut impl io::Read) -> io::Result<PathBuf> {
    Ok(OsString::from_vec(Vec::deserialize_reader(input)?).into())
}
