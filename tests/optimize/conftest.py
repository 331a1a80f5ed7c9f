import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

# The metric is the work that the code was asked to do, so the verdicts do not depend on the machine's noise.
FILES = {
    "lib/engine.py": """
        import time

        def step():
            time.sleep(pause := 0.008)
            return "ok", pause
        """,
    "run_bench.py": """
        import inferprof
        from engine import step

        for _ in range(12):
            inferprof.metric("steps_per_s", 1 / step()[1], better="higher")
        """,
    "test_engine.py": "import engine\nassert engine.step()[0] == 'ok'\n",
    "test_other.py": "open('tested_other', 'w').close()\n",
    ".gitignore": "*.bin\n__pycache__/\n",
}


class Repository:
    """A small project whose engine is reached as through an editable install: by an absolute path."""

    def __init__(self, cli, root):
        self.cli, self.root = cli, root
        self.flags = [
            "--bench",
            "python run_bench.py",
            "--test",
            "for t in {tests}; do python $t || exit 1; done",
        ]
        self.flags += ["--min-runs", "4", "--max-runs", "6"]

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.root, text=True).strip()

    def commit(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(textwrap.dedent(text).lstrip("\n"))
        self.git("init", "--quiet")
        self.git("add", "-A")
        self.git("commit", "--quiet", "-m", "Start")

    def state(self):
        files = [path for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts]
        return {
            path: path.read_bytes() for path in [*files, self.root / ".git/index", self.root / ".git/HEAD"]
        }

    def agent(self, *steps):
        """Flags for an agent that runs one of these shell commands each time, and keeps its briefs."""
        folder = self.root.parent
        cases = "".join(f"{number}) {step};;\n" for number, step in enumerate(steps))
        script = f"n=$(ls {folder} | grep -c brief)\ncat > {folder}/brief$n.json\ncase $n in\n{cases}esac\n"
        (folder / "agent.sh").write_text(script)
        return ["--agent", f"sh {folder}/agent.sh"]

    def optimize(self, *arguments, **options):
        return self.cli.json("optimize", *arguments, **options)


@pytest.fixture
def empty_repository(cli, tmp_path, monkeypatch):
    (root := tmp_path / "project").mkdir()
    monkeypatch.chdir(root)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return Repository(cli, root)


@pytest.fixture
def repository(empty_repository, monkeypatch):
    empty_repository.commit(FILES)
    monkeypatch.setenv("PYTHONPATH", str(empty_repository.root / "lib"))
    return empty_repository
