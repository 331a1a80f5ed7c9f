"""The recorder's targets."""

import json
from collections.abc import Iterator
from pathlib import Path

from harness import BIN, ROOT, WORKLOADS, Result, best_costs, output, output_json


def check_nothing_dropped(folder: Path, expected: int) -> None:
    report = output_json(BIN / "inferprof", "report", folder, "--json", "--aggregate")
    counted = sum(section["count"] for path, section in report["sections"].items() if path.endswith("work"))
    if counted != expected or report["warnings"]:
        raise RuntimeError(f"recorded {counted} of {expected} sections: {report['warnings']}")


def python_with_peers(version: str) -> Path:
    """Return an interpreter that has inferprof and the profilers that it is compared with."""
    python = ROOT / f"target/python{version}/bin/python"
    output("scripts/environment", version, "bench")
    # Reactor's profiler needs none of its package's dependencies, some of which need system libraries.
    install(python, "--no-deps", "reactor-runtime==2.10.1")
    return python


def install(python: Path, *arguments: str) -> None:
    output(BIN / "uv", "pip", "install", "--quiet", "--python", python, *arguments)


def python_sections(scratch: Path) -> Iterator[Result]:
    for version in ("3.11", "3.13"):
        ns = output_json(python_with_peers(version), WORKLOADS / "python_sections.py", scratch / version)
        check_nothing_dropped(scratch / version, ns["sections"])
        for case, bound in (("on", 0.5), ("off", 0.32), ("in a task", 1.5)):
            yield at_most(f"Python {version} section {case} / with lock", ns[case], ns["lock"], bound)
        for case, recorded in (
            ("captured", "on"),
            ("captured and recorded", "on"),
            ("captured and recorded in a task", "in a task"),
        ):
            yield at_most(f"Python {version} {case} / recorded", ns[case], ns[recorded], 2)
        for peer, bound in (("Reactor", 15), ("record_function", 50)):
            yield Result(
                f"Python {version} {peer} / section", ns[peer] / ns["on"], ">=", bound, f"{ns[peer]:.0f} ns"
            )


def at_most(name: str, ns: float, yardstick_ns: float, bound: float) -> Result:
    return Result(name, ns / yardstick_ns, "<=", bound, f"{ns:.0f} ns against {yardstick_ns:.0f} ns")


def rust_sections(scratch: Path) -> Iterator[Result]:
    built = output(
        "cargo", "bench", "--quiet", "-p", "inferprof", "--bench=section", "--no-run", "--message-format=json"
    )
    program = next(path for line in built.splitlines() if (path := json.loads(line).get("executable")))
    ns = output_json(program, scratch)
    check_nothing_dropped(scratch, ns["sections"])
    detail = f"{ns['on']:.1f} ns against {ns['puffin_on']:.1f} ns"
    yield Result("Rust section on / puffin's", ns["on"] / ns["puffin_on"], "<", 1, detail)
    idle = idle_instructions(program)
    # Position-independent code first fetches the flag's address, unless the linker resolves it.
    loads = [line for line in idle if "(" in line and "%rsp" not in line and "%rip" not in line] or idle[:1]
    branches = [line for line in idle if line.startswith(("j", "call"))]
    detail = f"{ns['off']:.1f} ns: {'; '.join(idle)}"
    yield Result("Rust section off: loads and branches", len(loads) + len(branches), "<=", 2, detail)


def idle_instructions(program: str) -> list[str]:
    """Return the instructions that an instrumented x86-64 function runs when the flag is zero."""
    listing = output("objdump", "--disassemble", "--demangle", "--no-show-raw-insn", program)
    body = listing.split("<section::with_inferprof>:\n")[1].split("\n\n")[0]
    addresses = []
    instructions = []
    for line in body.splitlines():
        without_comment = line.partition("#")[0]
        address, _, instruction = without_comment.partition(":")
        addresses.append(address.strip())
        instructions.append(" ".join(instruction.split()))

    executed = []
    position = 0
    while not (instruction := instructions[position]).startswith("ret"):
        executed.append(instruction.split(" <")[0])
        if instruction.startswith(("je ", "jmp ")):
            position = addresses.index(instruction.split()[1])
        else:
            position += 1
    return executed


def ten_million_sections(scratch: Path) -> Iterator[Result]:
    large = scratch / "large"
    small = scratch / "small"
    added_mib = output_json(BIN / "python", WORKLOADS / "many_sections.py", large, "10000000")
    output(BIN / "python", WORKLOADS / "many_sections.py", small, "1000000")
    check_nothing_dropped(large, 10_000_000)
    yield Result("10 M sections: peak memory added, MiB", added_mib, "<", 32)
    total_bytes = sum(file.stat().st_size for file in large.iterdir())
    yield Result("10 M sections: bytes each", total_bytes / 1e7, "<=", 12)
    ten, one = best_costs([[BIN / "inferprof", "report", folder] for folder in (large, small)], rounds=7)
    detail = f"{ten.seconds:.2f} s and {ten.peak_mib:.0f} MiB against {one.seconds:.3f} s"
    yield Result("report on 10 M / on 1 M", ten.seconds / one.seconds, "<=", 10, detail)


def import_time(_: Path) -> Iterator[Result]:
    programs = ["import inferprof", "import asyncio", "pass"]
    ours, peer, bare = best_costs([[BIN / "python", "-c", program] for program in programs], rounds=30)
    our_ms = (ours.seconds - bare.seconds) * 1e3
    peer_ms = (peer.seconds - bare.seconds) * 1e3
    detail = f"{our_ms:.1f} ms against {peer_ms:.1f} ms"
    yield Result("import inferprof / import asyncio", our_ms / peer_ms, "<=", 1, detail)


def gpu_sections(scratch: Path) -> Iterator[Result]:
    """The driver is simulated, so the time is ours and the simulator's, and not a real driver's."""
    install(BIN / "python", "nvidia-cuda-runtime")
    output("scripts/build-simulators", scratch)
    program = ["cargo", "run", "--quiet", "--release", "-p", "inferprof", "--example", "simulated_gpu"]
    each = output_json(*program, scratch / "libcuda.so.1", scratch / "recording")
    yield Result("GPU section: event records", each["records"], "<=", 2, f"{each['ns']:.0f} ns, simulated")
    yield Result("GPU section: allocations on the calling thread", each["allocations"], "<=", 0)
