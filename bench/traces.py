"""The targets of `inferprof analyze`, each for the whole process."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import BIN, ROOT, Command, Result, best_costs, output, output_json

CORPUS = Path(os.environ.get("CORPUS", ROOT.parent / "shared/corpus"))
DIFFUSION = CORPUS / "kineto/mi300_sd3.5_diffusion_big.json.gz"
HTA = """import sys
from hta.trace_analysis import TraceAnalysis
TraceAnalysis(trace_files={0: sys.argv[1]}, trace_dir="/").get_temporal_breakdown(visualize=False)"""


def diffusion_trace(_: Path) -> Iterator[Result]:
    if not DIFFUSION.exists():
        print(f"skipped: {DIFFUSION} is absent; set CORPUS", file=sys.stderr)
        return
    peer = ROOT / "target/hta"
    if not peer.exists():
        output(BIN / "uv", "venv", "--quiet", "--no-project", "--python", BIN / "python", peer)
    install: Command = [
        BIN / "uv",
        "pip",
        "install",
        "--quiet",
        "--compile-bytecode",
        "--python",
        peer / "bin/python",
    ]
    # Its own list of dependencies includes JupyterLab.
    output(*install, "--no-deps", "HolisticTraceAnalysis==0.5.0")
    output(*install, "pandas<3", "plotly", "networkx", "psutil", "pyyaml")
    analyze: Command = [BIN / "inferprof", "analyze", DIFFUSION]
    ours, gzip = best_costs([analyze, ["gzip", "-dc", DIFFUSION]], rounds=15)
    yield Result(
        "analyze / gzip -dc",
        ours.seconds / gzip.seconds,
        "<=",
        0.8,
        f"{ours.seconds:.3f} s against {gzip.seconds:.3f} s",
    )
    yield Result("analyze: peak memory, MiB", ours.peak_mib, "<=", 64)
    ours, hta = best_costs([analyze, [peer / "bin/python", "-c", HTA, DIFFUSION]], rounds=3)
    yield Result(
        "HolisticTraceAnalysis / analyze",
        hta.seconds / ours.seconds,
        ">=",
        15,
        f"{hta.seconds:.1f} s, {hta.peak_mib:.0f} MiB",
    )


def generate(path: Path, size: int) -> int:
    """Steps of 200 kernels, each with its launch, operator and two frames. Returns the number of kernels."""

    def event(category: str, name: str, start: int, length: int, args: str) -> str:
        where = f'"pid": 1, "tid": 1, "ts": {1_700_000_000_000 + start}.125, "dur": {length}.5'
        return f'{{"ph": "X", "cat": "{category}", "name": "{name}", {where},\n "args": {{{args}}}}},\n'

    kernels = 0
    with path.open("w") as file:
        file.write('{"traceEvents": [\n')
        while file.tell() < size:
            step = [event("user_annotation", f"ProfilerStep#{kernels // 200}", kernels * 50, 9999, "")]
            for index in range(kernels, kernels + 200):
                start, kind = index * 50, index % 200
                step += [
                    event(
                        "python_function",
                        f"model/layers.py({kind}): forward",
                        start,
                        45,
                        f'"Python id": {index}',
                    ),
                    event(
                        "python_function",
                        "<built-in function linear>",
                        start + 5,
                        35,
                        f'"Python id": {index}',
                    ),
                    event(
                        "cpu_op",
                        "aten::linear",
                        start + 10,
                        25,
                        '"Input Dims": [[32, 4096], [4096, 4096], []]',
                    ),
                    event(
                        "cuda_runtime",
                        "cudaLaunchKernel",
                        start + 20,
                        5,
                        f'"cbid": 211, "correlation": {index}',
                    ),
                    event(
                        "kernel",
                        f"void gemm_{kind}<half>(Params)",
                        start + 30,
                        20,
                        f'"device": 0, "stream": 7, "correlation": {index}',
                    ),
                ]
            file.write("".join(step))
            kernels += 200
        file.write("{}]}")
    return kernels


def huge_trace(scratch: Path) -> Iterator[Result]:
    large, small = scratch / "large.json", scratch / "small.json"
    kernels, _ = generate(large, 2_000_000_000), generate(small, 200_000_000)
    analysis = output_json(BIN / "inferprof", "analyze", large, "--json")
    if (analysis["devices"]["0"]["activities"], analysis["verdict"]) != (kernels, "host_bound"):
        raise RuntimeError(f"the wrong answer for the generated trace: {analysis['summary']}")
    two_gb, tenth = best_costs([[BIN / "inferprof", "analyze", path] for path in (large, small)], rounds=2)
    yield Result("2 GB trace: peak memory, MiB", two_gb.peak_mib, "<=", 400, f"{kernels * 5:,} events")
    detail = f"{two_gb.seconds:.1f} s against {tenth.seconds:.2f} s"
    # Linear, with room for noise and for sorting.
    yield Result(
        "2 GB trace: time per byte / that of 200 MB", two_gb.seconds / tenth.seconds / 10, "<=", 1.25, detail
    )
