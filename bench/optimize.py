"""The optimisation loop on the example serving loop."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import BIN, ROOT, Result, output


def serving_loop(scratch: Path) -> Iterator[Result]:
    output(BIN / "uv", "pip", "install", "--quiet", "--python", BIN / "python", "libcst", "pytest", "torch")
    project = shutil.copytree(ROOT / "examples/serving_loop", scratch / "project")
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}

    def run(*command: str) -> str:
        return subprocess.run(
            command, cwd=project, env=environment, check=True, capture_output=True, text=True
        ).stdout

    run("git", "init")
    run("git", "add", "*.py")
    run("git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-m", "Start")
    digest = run("python", "bench.py")
    result = json.loads(
        run("inferprof", "optimize", "--bench", "python bench.py", "--test", "pytest -q {tests}", "--json")
    )
    if result["branch"] is None:
        raise RuntimeError(result["summary"])
    run("git", "merge", result["branch"])
    if run("python", "bench.py") != digest:
        raise RuntimeError("the optimised loop generates something else")
    low, high = result["cumulative"]["interval"]
    detail = f"{low:.2f} to {high:.2f}; {', '.join(kept['label'] for kept in result['kept'])}"
    yield Result("speed-up by built-in rewrites", result["cumulative"]["speedup"], ">=", 1.5, detail)
