//! What a mapped file needs of its file system.

use std::fs::File;
use std::io;

/// Reserves disk space, because a write to a mapped page that finds the disk full raises SIGBUS.
#[cfg(target_os = "linux")]
pub fn preallocate(file: &File, bytes: usize) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    // On a copy-on-write file system a rewritten page needs new space, unless the file opts out.
    const NO_COPY_ON_WRITE: libc::c_int = 0x0080_0000;
    // SAFETY: the descriptor is open, and the ioctl only reads the flags. Other file systems refuse
    // it.
    let error = unsafe {
        libc::ioctl(file.as_raw_fd(), libc::FS_IOC_SETFLAGS, &NO_COPY_ON_WRITE);
        libc::posix_fallocate(file.as_raw_fd(), 0, bytes as libc::off_t)
    };
    if error == 0 {
        Ok(())
    } else {
        Err(io::Error::from_raw_os_error(error))
    }
}

/// Reserves disk space by appending zeroes, since there is no `posix_fallocate` here. The file must be new, or open
/// for appending.
#[cfg(not(target_os = "linux"))]
pub fn preallocate(mut file: &File, bytes: usize) -> io::Result<()> {
    let missing = (bytes as u64).saturating_sub(file.metadata()?.len());
    io::copy(&mut io::Read::take(io::repeat(0), missing), &mut file)?;
    Ok(())
}
