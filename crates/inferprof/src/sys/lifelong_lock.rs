//! A file lock that lasts exactly as long as this process.
//!
//! A lock lasts while anything refers to the open file. A descriptor will not do: the program may
//! close it, and a forked child inherits it, which would make a dead parent look alive. A mapping
//! has neither fault. It is never touched, so it cannot wait for a network file system.
//!
//! Only Linux lets a mapping keep a lock. Elsewhere a descriptor has to, and a dead parent's files
//! are cleared up only once its forked children have ended too.

use std::fs::File;

use super::descriptors::out_of_the_way;

/// A forked child must not drop its copy, since its own mappings may have taken the address.
pub enum LifelongLock {
    #[cfg(target_os = "linux")]
    Mapping { _memory: memmap2::MmapRaw },
    /// A descriptor also has to do on a file system that cannot map files.
    Descriptor { _file: File },
}

impl LifelongLock {
    /// Keeps the lock that `file` holds.
    pub fn new(file: File) -> Self {
        #[cfg(target_os = "linux")]
        if let Ok(memory) = memmap2::MmapOptions::new().len(1).map_raw_read_only(&file) {
            let _ = memory.advise(memmap2::Advice::DontFork);
            return Self::Mapping { _memory: memory };
        }
        Self::Descriptor {
            _file: out_of_the_way(file),
        }
    }
}
