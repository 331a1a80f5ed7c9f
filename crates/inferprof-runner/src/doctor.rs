//! Finding out what this machine can measure.

use std::fs;
use std::path::Path;
use std::process::Command;

use inferprof::internal::{Clock, installed_cuda_version, machine};
use inferprof_report::machine::{EvidenceSource, Gpu, Machine, PresetMatch};
use inferprof_sampler::watch::{Offer, offers};

use crate::{Error, workload};

// These are the PCI ids of the vendors, and the PCI classes under which their GPUs appear.
const NVIDIA: &str = "0x10de";
const AMD: &str = "0x1002";
const DISPLAY_CONTROLLER: &str = "0x03";
const ACCELERATOR: &str = "0x12";

/// `python` is the interpreter whose engines the presets are held against.
pub fn describe_machine(python: &Path) -> Machine {
    let cpu_affinity = machine::allowed_cpus();
    Machine {
        clock: Clock::detect().name(),
        cuda_driver: installed_cuda_version().map(spell_cuda_version),
        numa_nodes: cpu_affinity.as_deref().and_then(machine::numa_nodes),
        cpu_affinity,
        gpus: gpus(Path::new("/")),
        evidence: evidence_sources(),
        presets: match_presets(python).unwrap_or_default(),
    }
}

fn evidence_sources() -> Vec<EvidenceSource> {
    let describe = |(offer, available)| {
        let (name, without_it) = match offer {
            Offer::ProcessorTime => (
                "CPU time and page faults of a thread",
                "work cannot be told from waiting",
            ),
            Offer::RunnableTime => (
                "Time runnable but not running",
                "a wait for a core may pass for a sleep",
            ),
            Offer::Throttling => ("cgroup throttling", "a CPU limit is not named as such"),
            Offer::Stacks if !cfg!(target_os = "linux") => (
                "Stacks of a late step",
                "a stall has no line; they need Linux",
            ),
            Offer::Stacks => (
                "Stacks of a late step",
                "a stall has no line; allow process_vm_readv",
            ),
            Offer::SystemCalls => (
                "What a thread waits for",
                "a sleep beside a busy thread passes for a wait for the GIL",
            ),
        };
        EvidenceSource {
            name,
            available,
            without_it,
        }
    };
    offers().map(describe).into()
}

fn match_presets(python: &Path) -> Option<Vec<PresetMatch>> {
    let mut command = Command::new(python);
    let output = command
        .args(["-m", "inferprof._presets.check"])
        .output()
        .ok()?;
    serde_json::from_slice(&output.stdout).ok()
}

/// Has `python` check our GPU timing against torch's, and returns its exit code.
pub fn check_gpu(python: &Path) -> Result<u8, Error> {
    let exit = workload::run(Command::new(python).args(["-m", "inferprof._gpu_check"]))
        .map_err(|cause| Error::launch(python, cause))?;
    Ok(exit.code)
}

/// The driver gives version 12.4 as 12040.
fn spell_cuda_version(version: i32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

/// Finds the GPUs in the kernel's list of devices, since asking the driver would initialise it.
fn gpus(root: &Path) -> Vec<Gpu> {
    let Ok(devices) = fs::read_dir(root.join("sys/bus/pci/devices")) else {
        return Vec::new();
    };
    let mut gpus: Vec<_> = devices
        .flatten()
        .filter_map(|device| as_gpu(root, &device.path()))
        .collect();
    gpus.sort_by(|a, b| a.bus.cmp(&b.bus));
    gpus
}

fn as_gpu(root: &Path, device: &Path) -> Option<Gpu> {
    let read = |name| {
        Some(
            fs::read_to_string(device.join(name))
                .ok()?
                .trim()
                .to_owned(),
        )
    };
    let generic_name = match read("vendor")?.as_str() {
        NVIDIA => "NVIDIA GPU",
        AMD => "AMD GPU",
        _ => return None,
    };
    let class = read("class")?;
    if !class.starts_with(DISPLAY_CONTROLLER) && !class.starts_with(ACCELERATOR) {
        return None;
    }
    let bus = device.file_name()?.to_str()?.to_owned();
    // The node is -1 on a machine that has only one.
    let numa_node = read("numa_node").and_then(|node| node.parse::<u32>().ok());
    Some(Gpu {
        name: nvidia_model(root, &bus).unwrap_or_else(|| generic_name.into()),
        bus,
        numa_node,
        pin_with: numa_node.map(|node| format!("numactl --cpunodebind={node} --membind={node}")),
    })
}

fn nvidia_model(root: &Path, bus: &str) -> Option<String> {
    let path = root
        .join("proc/driver/nvidia/gpus")
        .join(bus)
        .join("information");
    let information = fs::read_to_string(path).ok()?;
    let model = information
        .lines()
        .find_map(|line| line.strip_prefix("Model:"))?;
    Some(model.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::{AMD, NVIDIA, gpus};

    #[test]
    fn finds_each_gpu_and_its_node_among_other_devices() {
        let root = tempfile::tempdir().unwrap();
        let write = |path: String, text: &str| {
            fs::create_dir_all(root.path().join(&path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), format!("{text}\n")).unwrap();
        };
        for (bus, facts) in [
            ("a", [NVIDIA, "0x030200", "1"]),
            ("b", [NVIDIA, "0x068000", "0"]),
            ("c", [AMD, "0x120000", "-1"]),
        ] {
            for (name, fact) in ["vendor", "class", "numa_node"].into_iter().zip(facts) {
                write(format!("sys/bus/pci/devices/{bus}/{name}"), fact);
            }
        }
        write(
            "proc/driver/nvidia/gpus/a/information".into(),
            "Model: \t NVIDIA H100",
        );
        let found: Vec<_> = gpus(root.path())
            .into_iter()
            .map(|gpu| (gpu.name, gpu.pin_with))
            .collect();
        let pinned = Some("numactl --cpunodebind=1 --membind=1".to_owned());
        assert_eq!(
            found,
            [
                ("NVIDIA H100".to_owned(), pinned),
                ("AMD GPU".to_owned(), None)
            ]
        );
    }
}
