//! Launching the command, more than once if drill-down needs that.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use inferprof::format::MAX_TEXT_BYTES;
use inferprof::internal::{
    Settings, command_line, fold_dead_processes, random_run, variable, variables,
};
use inferprof_analysis::lines::LineReport;
use inferprof_engines::preset;
use inferprof_profile::Exit;

use super::request::RunRequest;
use super::summary;
use super::wind_up::wind_up;
use crate::line_profiling::LineProfiling;
use crate::python_startup::Startup;
use crate::workload::{self, InputState};
use crate::{Context, Error, pause, recording};

/// Records the command, shows a summary, and returns the command's exit code, whatever becomes of the summary.
pub fn record(request: &RunRequest, context: &Context) -> Result<u8, Error> {
    let folder = request.recording_folder();
    let mut settings = Settings::new(&folder, request.label.clone());
    settings.run = request.run_id.clone().unwrap_or_else(random_run);
    if pause::is_paused(&settings.folder) {
        context.warn(format!(
            "recording into {} is paused until inferprof resume",
            folder.display()
        ));
    }
    let mut lines = LineProfiling::if_asked_for(&request.lines)?;
    let startup = Startup::unless_installed(context);
    // We check this here, because otherwise every process of the run would warn.
    if let Err(error) = check_writable(&settings.folder) {
        context.warn(format!(
            "cannot record to {}: {error}; the command runs unprofiled",
            folder.display()
        ));
        return Ok(launch(command(request)?.env_remove(variables::DIR))?.code);
    }

    let input = InputState::now();
    loop {
        let mut command = command(request)?;
        if let Some(lines) = &lines {
            lines.apply_to(&mut command);
        }
        if let Some(startup) = &startup {
            startup.apply_to(&mut command);
        }
        let exit = launch(command.envs(settings.child_environment()))?;
        fold_dead_processes(&settings);
        if is_worth_keeping(exit, request, &settings)
            && let Err(error) = recording::save_exit(&settings, exit)
        {
            context.warn(error);
        }

        let summary = summary::load(&settings, lines.is_some(), context);
        let timed = summary.as_ref().and_then(|summary| summary.lines.as_ref());
        let line_report = timed.filter(|_| lines.is_some()).map(LineReport::new);
        if let Some(lines) = &mut lines
            && let Some(report) = &line_report
            && may_run_again(request, exit.code, &input)
            && lines.plans_rerun(report)
        {
            context.note("drill-down reached functions that were not called again; running the command once more");
            settings.run = random_run();
            continue;
        }
        if let Some(summary) = summary {
            summary::show(summary, lines.is_some(), context);
        }
        wind_up(request, &settings, lines.as_ref(), context);
        return Ok(exit.code);
    }
}

/// A command that fails before it records must still count against its side of a comparison. But a mistyped one makes
/// no folder that nobody asked for.
fn is_worth_keeping(exit: Exit, request: &RunRequest, settings: &Settings) -> bool {
    let has_folder = request.folder.is_some() || settings.folder.exists();
    exit.has_failed() && has_folder || !recording::logs(settings).is_empty()
}

fn may_run_again(request: &RunRequest, exit_code: u8, input_at_start: &InputState) -> bool {
    let ended_by_itself = exit_code == 0 && !workload::was_signalled();
    // Ranks on other machines would not run again with it.
    let is_alone = request.run_id.is_none();
    ended_by_itself && is_alone && InputState::now() == *input_at_start
}

fn command(request: &RunRequest) -> Result<Command, Error> {
    let mut command = Command::new(&request.program);
    command.args(&request.arguments);
    let words = [&request.program].into_iter().chain(&request.arguments);
    let mut typed = command_line(words.map(|word| word.to_string_lossy().into_owned()));
    typed.truncate(typed.floor_char_boundary(MAX_TEXT_BYTES));
    command.env(variables::COMMAND, typed);
    if let Some(steps) = &request.gpu_trace {
        command.env(variables::GPU_TRACE, steps);
    }
    if let Some(folder) = &request.reactor_folder {
        command.env(variables::REACTOR_DIR, std::path::absolute(folder)?);
    }
    if let Some(preset) = request
        .preset
        .clone()
        .or_else(|| variable(&[variables::PRESET]))
    {
        command.env(variables::PRESET, checked_preset(&preset)?);
    }
    for (name, specs) in [
        (variables::SECTIONS, &request.sections),
        (variables::STEP_AT, &request.step_at),
    ] {
        if !specs.is_empty() {
            command.env(name, specs.join(","));
        }
    }
    Ok(command)
}

/// Refuses a bad preset before a server takes minutes to start. A file gets its whole path, since a worker may have
/// another working directory.
fn checked_preset(choice: &str) -> Result<OsString, Error> {
    let presets = preset::choose(choice).map_err(Error::Usage)?;
    Ok(match &presets[..] {
        [only] if only.is_from_file => std::path::absolute(choice)?.into(),
        _ => choice.into(),
    })
}

fn launch(command: &mut Command) -> Result<Exit, Error> {
    workload::run(command).map_err(|cause| Error::launch(command.get_program(), cause))
}

/// Checks that files can be made in `folder`, without leaving one or the folder behind.
fn check_writable(folder: &Path) -> io::Result<()> {
    let nearest = folder.ancestors().find(|ancestor| ancestor.exists());
    tempfile::tempfile_in(nearest.unwrap_or(folder)).map(drop)
}
