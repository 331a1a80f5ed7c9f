//! Tells from a stack which of a preset's sections a thread is in.

use std::fs;

use inferprof_engines::preset::{Function, Hook, Preset};
use inferprof_profile::standard_sections::IDLE;
use rustc_hash::FxHashMap;

use crate::stacks::{Frame, ThreadStack};

/// This stands for the work of a step that no section covers.
pub const OUTSIDE_SECTIONS: &str = "(the rest)";

pub struct SectionFinder<'a> {
    presets: &'a [Preset],
    /// The key is a file as the process knows it.
    sources: FxHashMap<String, Vec<String>>,
}

fn is_frame_of(frame: &Frame, function: &Function) -> bool {
    // Python 3.10 gives names without their class.
    let name = &frame.function.name;
    if *name != function.name && name != bare_name(function) {
        return false;
    }
    let file = frame.function.file.trim_end_matches(".py");
    let file = format!("/{}", file.trim_end_matches("/__init__"));
    file.ends_with(&format!("/{}", function.module.replace('.', "/")))
}

fn bare_name(function: &Function) -> &str {
    function.name.rsplit('.').next().unwrap_or_default()
}

impl<'a> SectionFinder<'a> {
    pub fn new(presets: &'a [Preset]) -> Self {
        Self {
            presets,
            sources: FxHashMap::default(),
        }
    }

    /// Returns None for a thread that is in none of the presets' functions.
    pub fn section_of(&mut self, pid: i32, stack: &ThreadStack) -> Option<&'a str> {
        for frame in stack.frames.iter().rev() {
            if let Some(stretch) = self.stretch_at(pid, frame) {
                return Some(stretch);
            }
            let hooks = self.presets.iter().flat_map(|preset| &preset.hooks);
            let mut hooks = hooks.filter(|hook| is_frame_of(frame, &hook.function));
            if let Some(section) = hooks.clone().find_map(|hook| hook.section.as_deref()) {
                return Some(section);
            }
            if hooks.any(|hook| hook.step.is_some()) {
                return Some(if stack.is_asleep {
                    IDLE
                } else {
                    OUTSIDE_SECTIONS
                });
            }
        }
        None
    }

    /// Returns the section that follows the last call, above the frame's line, of a function that begins one.
    fn stretch_at(&mut self, pid: i32, frame: &Frame) -> Option<&'a str> {
        let file = &frame.function.file;
        let is_in_file = |hook: &Hook| {
            let module = hook.function.module.replace('.', "/");
            file.trim_end_matches(".py").ends_with(&module)
        };
        // The function that begins a section may belong to another module than its caller.
        let presets = self
            .presets
            .iter()
            .filter(|preset| preset.hooks.iter().any(is_in_file));
        let hooks: Vec<_> = presets
            .flat_map(|preset| &preset.hooks)
            .filter(|hook| hook.then.is_some())
            .collect();
        if hooks.is_empty() {
            return None;
        }
        let source = self.sources.entry(file.clone()).or_insert_with(|| {
            // This path leads into the process's own file system, which in a container is not ours.
            let text = fs::read_to_string(format!("/proc/{pid}/root/{file}")).unwrap_or_default();
            text.lines().map(str::to_owned).collect()
        });
        let above = source.get(..(frame.line as usize).checked_sub(1)?)?;
        let in_function = above.iter().rev().take_while(|line| !is_definition(line));
        for line in in_function {
            let is_called =
                |hook: &&&Hook| line.contains(&format!(".{}(", bare_name(&hook.function)));
            if let Some(hook) = hooks.iter().find(is_called) {
                return hook.then.as_deref();
            }
        }
        None
    }
}

fn is_definition(line: &str) -> bool {
    let text = line.trim_start();
    text.starts_with("def ") || text.starts_with("async def ")
}
