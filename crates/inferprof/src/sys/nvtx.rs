//! The client's side of NVTX 3, which has no library to load. A tool such as Nsight Systems names its own
//! library in a variable, and that library puts its functions into a table of ours.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{LazyLock, Once};

/// Tables are numbered from 1, and the largest has 16 entries.
const TABLES: usize = 7;
const ENTRIES: usize = 32;
const CORE: usize = 1;
const RANGE_START: usize = 5;
const RANGE_END: usize = 7;
const RANGE_PUSH: usize = 9;
const RANGE_POP: usize = 11;

type Slot = AtomicPtr<c_void>;

static SLOTS: [[Slot; ENTRIES]; TABLES] =
    [const { [const { Slot::new(std::ptr::null_mut()) }; ENTRIES] }; TABLES];
static ADDRESSES: LazyLock<[[&Slot; ENTRIES]; TABLES]> =
    LazyLock::new(|| SLOTS.each_ref().map(<[_; _]>::each_ref));

#[repr(C)]
struct Callbacks {
    size: usize,
    get_table: unsafe extern "C" fn(c_int, *mut *const &Slot, *mut c_uint) -> c_int,
}

#[repr(C)]
struct VersionInfo {
    size: usize,
    version: u32,
    reserved: u32,
    note_tools_version: extern "C" fn(u32),
}

unsafe extern "C" fn get_table(module: c_int, table: *mut *const &Slot, size: *mut c_uint) -> c_int {
    let Some(addresses) = ADDRESSES.get(module as usize).filter(|_| module > 0) else { return 0 };
    // SAFETY: the tool passes pointers that are null or valid for these writes.
    unsafe {
        table.as_mut().into_iter().for_each(|table| *table = addresses.as_ptr());
        size.as_mut().into_iter().for_each(|size| *size = ENTRIES as c_uint - 1);
    }
    1
}

extern "C" fn get_export(id: u32) -> *const c_void {
    extern "C" fn ignore(_: u32) {}
    static CALLBACKS: Callbacks = Callbacks { size: size_of::<Callbacks>(), get_table };
    static VERSION: VersionInfo =
        VersionInfo { size: size_of::<VersionInfo>(), version: 3, reserved: 0, note_tools_version: ignore };
    match id {
        1 => (&raw const CALLBACKS).cast(),
        3 => (&raw const VERSION).cast(),
        _ => std::ptr::null(),
    }
}

/// Whether a tool is listening.
pub fn connect() -> bool {
    type Initialise = unsafe extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
    static CONNECT: Once = Once::new();
    CONNECT.call_once(|| {
        let path =
            std::env::var_os("NVTX_INJECTION64_PATH").and_then(|path| CString::new(path.into_vec()).ok());
        let Some(path) = path.filter(|path| !path.is_empty()) else { return };
        // SAFETY: the variable is how NVTX is told to load a tool, and the signature is that of `nvtxTypes.h`.
        unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
            let symbol =
                (!library.is_null()).then(|| libc::dlsym(library, c"InitializeInjectionNvtx2".as_ptr()));
            let initialise =
                symbol.and_then(|symbol| std::mem::transmute::<*mut c_void, Option<Initialise>>(symbol));
            if initialise.is_none_or(|initialise| initialise(get_export) == 0) {
                SLOTS[CORE].iter().for_each(|slot| slot.store(std::ptr::null_mut(), Ordering::Relaxed));
            }
        }
    });
    !SLOTS[CORE][RANGE_PUSH].load(Ordering::Relaxed).is_null()
}

macro_rules! call {
    ($slot:ident as fn($($type:ty),*) -> $result:ty, $($argument:expr),*) => {
        // SAFETY: the slot is empty or holds the tool's function, which has the signature in `nvtxTypes.h`.
        unsafe {
            let function = SLOTS[CORE][$slot].load(Ordering::Relaxed);
            std::mem::transmute::<*mut c_void, Option<unsafe extern "C" fn($($type),*) -> $result>>(function)
                .map(|function| function($($argument),*))
        }
    };
}

#[derive(Clone, Copy, Debug)]
pub enum Range {
    Pushed,
    /// For a task, whose sections do not nest with the others on its thread.
    Started(u64),
}

impl Range {
    pub fn begin(name: &str, nests_on_thread: bool) -> Option<Self> {
        let terminated = format!("{name}\0");
        let name = CStr::from_bytes_until_nul(terminated.as_bytes()).ok()?.as_ptr();
        match nests_on_thread {
            true => call!(RANGE_PUSH as fn(*const c_char) -> c_int, name).map(|_| Self::Pushed),
            false => call!(RANGE_START as fn(*const c_char) -> u64, name).map(Self::Started),
        }
    }

    pub fn end(self) {
        match self {
            Self::Pushed => _ = call!(RANGE_POP as fn() -> c_int,),
            Self::Started(id) => _ = call!(RANGE_END as fn(u64) -> (), id),
        }
    }
}
