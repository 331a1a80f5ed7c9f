//! The facts that every recording process stores about itself.

use super::command::command_line;
use super::machine;
use crate::environment::settings::Settings;
use crate::environment::values::variable;
use crate::environment::variables;
use crate::sys::process::host_name;

/// Facts are keys of a log's metadata, each with its value.
pub type Facts = Vec<(&'static str, String)>;

/// Returns this process's rank, as the user or a launcher gave it.
pub fn rank() -> Option<String> {
    variable(&[
        variables::RANK,
        "RANK",
        "OMPI_COMM_WORLD_RANK",
        "PMI_RANK",
        "SLURM_PROCID",
    ])
}

/// Returns those facts about this process that are known.
pub fn describe_process(settings: &Settings) -> Facts {
    let arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let is_spawned_worker = std::env::args_os().any(|word| word == "--multiprocessing-fork");
    let cpus = machine::allowed_cpus();
    let facts = [
        ("run", Some(settings.run.clone())),
        ("label", settings.label.clone()),
        ("pid", Some(std::process::id().to_string())),
        ("host", host_name()),
        ("command", Some(command_line(arguments))),
        (
            "launched_as",
            variable(&[variables::COMMAND]).filter(|_| is_spawned_worker),
        ),
        ("inferprof_version", Some(env!("CARGO_PKG_VERSION").into())),
        (
            "model_name",
            variable(&[variables::MODEL_NAME, "REACTOR_MODEL_NAME"]),
        ),
        ("model_path", variable(&["REACTOR_MODEL_PATH"])),
        (
            "runtime_type",
            variable(&[variables::RUNTIME_TYPE, "REACTOR_RUNTIME_TYPE"]),
        ),
        ("rank", rank()),
        ("numa_nodes", cpus.as_deref().and_then(machine::numa_nodes)),
        ("cpu_affinity", cpus),
    ];
    facts
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
        .collect()
}
