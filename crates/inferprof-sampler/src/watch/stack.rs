//! Takes one sample of a late thread. It needs no GIL, and reads memory through the kernel, so it cannot crash.

use std::fs;
use std::ops::Range;

use inferprof_engines::{Topic, is};
use inferprof_profile::clues::{Errand, Place, StackSample, ThreadState};
use rustc_hash::FxHashMap;

use super::interpreter::Interpreter;
use super::mailbox::Mailbox;
use crate::frames;
use crate::stacks::{Frame, StackReader, ThreadStack};

/// A clue has to fit into one record.
const MOST_NAME_BYTES: usize = 400;
const MOST_SOURCE_BYTES: u64 = 4 << 20;
/// The time of each is read at every waking.
const MOST_THREADS: usize = 32;
const MOST_KNOWN_LINES: usize = 1024;

pub struct Sampler {
    reader: StackReader,
    interpreter: Interpreter,
    /// These are the kernel's numbers of the threads in the last sample.
    python_threads: Vec<u64>,
    /// This says for each file and line whether it reads a device's memory.
    reads_device: FxHashMap<(String, u32), bool>,
}

impl Sampler {
    pub fn new(interpreter: Interpreter) -> Option<Self> {
        let reader = StackReader::new(std::process::id() as i32).ok()?;
        // The first question parses all that is known of the engines, which the first stall should not wait for.
        is(Topic::CompilerFrame, "");
        let mut sampler = Self {
            reader,
            interpreter,
            python_threads: Vec::new(),
            reads_device: FxHashMap::default(),
        };
        sampler.read_stacks();
        Some(sampler)
    }

    pub fn python_threads(&self) -> &[u64] {
        &self.python_threads
    }

    fn read_stacks(&mut self) -> Option<Vec<ThreadStack>> {
        let stacks = self.reader.read(std::process::id() as i32).ok()?;
        self.python_threads = stacks
            .iter()
            .filter_map(|stack| stack.kernel_thread)
            .take(MOST_THREADS)
            .collect();
        Some(stacks)
    }

    pub fn sample(&mut self, thread: &Mailbox) -> Option<StackSample> {
        let system_call = read_system_call(thread.kernel_thread);
        let stacks = self.read_stacks()?;
        let own = stacks
            .iter()
            .find(|stack| stack.thread == thread.python_thread)?;
        let holder = stacks
            .iter()
            .find(|stack| stack.holds_gil && stack.thread != own.thread);
        let state = match system_call {
            Some(text) if !self.interpreter.runtime.is_empty() => {
                state_of(&text, &self.interpreter.runtime)
            }
            _ if !own.is_asleep => ThreadState::Running,
            _ if holder.is_some() => ThreadState::AwaitsGil,
            _ => ThreadState::Asleep,
        };
        Some(StackSample {
            length: Default::default(),
            read_in: Default::default(),
            state,
            errand: self.errand(own),
            place: self.place(own)?,
            gil_holder: holder
                .filter(|_| state == ThreadState::AwaitsGil)
                .and_then(|holder| self.place(holder)),
        })
    }

    fn place(&self, stack: &ThreadStack) -> Option<Place> {
        let Interpreter {
            standard_library,
            own_package,
            ..
        } = &self.interpreter;
        let is_programs = |frame: &&Frame| {
            let file = &frame.function.file;
            let name = &frame.function.name;
            let is_comprehension = name.ends_with("comp>") || name.ends_with("<genexpr>");
            !(is_comprehension
                || frames::is_plumbing(file)
                || frames::is_pythons_or_ours(file, standard_library, own_package))
        };
        let frame = stack
            .frames
            .iter()
            .rfind(is_programs)
            .or(stack.frames.last())?;
        Some(Place {
            function: ending_of(&frame.function.name),
            file: ending_of(&frame.function.file),
            line: frame.line,
        })
    }

    fn errand(&mut self, stack: &ThreadStack) -> Option<Errand> {
        let spell = |frame: &Frame| format!("{}::{}", frame.function.file, frame.function.name);
        let frames: Vec<_> = stack.frames.iter().map(spell).collect();
        let has = |topic| frames.iter().any(|frame| is(topic, frame));
        if has(Topic::CompilerFrame) {
            Some(Errand::Compiling)
        } else if has(Topic::CollectiveFrame) {
            Some(Errand::Collective)
        } else {
            self.reads_device(stack.frames.last()?)
                .then_some(Errand::ReadingDevice)
        }
    }

    /// The line's text is only looked at, and never recorded.
    fn reads_device(&mut self, frame: &Frame) -> bool {
        if self.reads_device.len() >= MOST_KNOWN_LINES {
            self.reads_device.clear();
        }
        let known = self
            .reads_device
            .entry((frame.function.file.clone(), frame.line));
        *known.or_insert_with(|| {
            source_line(frame).is_some_and(|text| is(Topic::DeviceReadingLine, &text))
        })
    }
}

fn ending_of(name: &str) -> String {
    name[name.ceil_char_boundary(name.len().saturating_sub(MOST_NAME_BYTES))..].to_owned()
}

fn source_line(frame: &Frame) -> Option<String> {
    let file = &frame.function.file;
    fs::metadata(file)
        .ok()
        .filter(|found| found.is_file() && found.len() <= MOST_SOURCE_BYTES)?;
    let text = fs::read_to_string(file).ok()?;
    Some(
        text.lines()
            .nth(frame.line.checked_sub(1)? as usize)?
            .to_owned(),
    )
}

pub fn read_system_call(thread: u64) -> Option<String> {
    fs::read_to_string(format!("/proc/self/task/{thread}/syscall")).ok()
}

/// The kernel gives "running", or -1 outside a call, or else the call's number and arguments. A wait for the GIL is
/// one whose first argument, the futex, lies within the interpreter's state.
fn state_of(system_call: &str, runtime: &Range<usize>) -> ThreadState {
    let mut words = system_call.split_whitespace();
    let is_gil = |word: &str| {
        usize::from_str_radix(word.trim_start_matches("0x"), 16)
            .is_ok_and(|address| runtime.contains(&address))
    };
    match words.next() {
        Some("running") => ThreadState::Running,
        Some("-1") => ThreadState::AwaitsPage,
        _ if words.next().is_some_and(is_gil) => ThreadState::AwaitsGil,
        _ => ThreadState::Asleep,
    }
}
