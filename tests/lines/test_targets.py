import os
import subprocess
import sys
from pathlib import Path

import pytest

import inferprof

ENGINE = """
    import contextlib, functools

    print("engine imported")

    def wrapping(function):
        @functools.wraps(function)
        def wrapper(*args):
            return function(*args)
        return wrapper

    def hiding(function):
        return lambda *args: function(*args)

    class Base:
        def inherited(self):
            return 1

    class Engine(Base):
        __secret = 5

        @wrapping
        def wrapped(self):
            return self.__secret + super().inherited()

        @hiding
        def hidden(self):
            return 1

        @property
        def size(self):
            return 1

        @classmethod
        @functools.lru_cache(maxsize=None)
        def cached(cls):
            return 1

        class Inner:
            @staticmethod
            def deep():
                return 1

    def scale(factor, value):
        def inner():
            return factor * value
        return inner()

    double = functools.partial(scale, 2)
    LIMIT = 3
    anonymous = lambda: 1
    exec("def generated(): return 1")
    """
PROGRAM = """
    import sys
    print("pkg" in sys.modules)
    from pkg import Engine, engine
    it = Engine()
    print(it.wrapped(), it.hidden(), it.size, it.cached(), it.cached(), it.Inner.deep(), engine.double(4))
    """


@pytest.fixture
def package(profiler):
    profiler.write("pkg/__init__.py", "from pkg.engine import Engine")
    profiler.write("pkg/engine.py", ENGINE)
    profiler.write("program.py", PROGRAM)
    return profiler


@pytest.mark.parametrize(
    ("spec", "names"),
    [
        ("pkg.engine.Engine.wrapped,pkg.engine.Engine.hidden", ["Engine.hidden", "Engine.wrapped"]),
        ("pkg.engine::Engine.size,pkg/engine.py::Engine.cached", ["Engine.cached", "Engine.size"]),
        (
            "pkg.engine.Engine.Inner.deep,pkg.engine::scale.inner",
            ["Engine.Inner.deep", "scale.<locals>.inner"],
        ),
        (
            "pkg.Engine.wrapped,pkg.Engine.inherited,pkg.engine::double",
            ["Base.inherited", "Engine.wrapped", "scale"],
        ),
        ("pkg.Engine.cached,pkg.Engine.size", ["Engine.cached", "Engine.size"]),
        ("pkg.*.Engine.*ed,pkg.engine.Base", ["Base.inherited", "Engine.cached", "Engine.wrapped"]),
    ],
)
def test_each_form_of_spec_binds_on_import(package, spec, names):
    assert package.run(f"--lines {spec}", "program.py")["warnings"] == []
    assert package.process.stdout == "False\nengine imported\n6 1 1 1 1 1 8\n"
    assert package.calls() == dict.fromkeys(names, 1)


def test_what_cannot_be_timed_is_reported_with_the_reason(package):
    wrong = "pkg.engine.Engine.wraped,pkg.engin::scale,pkg.engine::LIMIT,pkg.engine::anonymous,pkg.engine::generated"
    warnings = "\n".join(
        package.run(f"--lines pkg.engine::scale,{wrong},nowhere.py::f,Engine.size", "program.py")["warnings"]
    )
    for expected in [
        "pkg.engine.Engine.wraped matched nothing; did you mean pkg.engine.Engine.wrapped",
        "pkg.engin::scale matched nothing; did you mean pkg.engine.scale",
        "LIMIT: it is an object of type int, not a Python function",
        "it is a lambda",
        "generated (<string>:1): it has no source",
        "nowhere.py::f matched nothing",
        "Engine.size matched nothing; did you mean pkg.engine.Engine.size",
    ]:
        assert expected in warnings and expected in package.process.stderr


def test_a_module_run_with_m_and_the_users_sitecustomize(package):
    package.write("site/sitecustomize.py", "print('theirs')")
    package.write(
        "pkg/serve.py", "def main():\n    import sitecustomize\n    print(sitecustomize.__file__)\nmain()"
    )
    package.run("--lines pkg.serve::main", "-m", "pkg.serve", env=os.environ | {"PYTHONPATH": "site"})
    # The command is a Python too, and where its own line comes depends on buffering.
    assert "theirs\nengine imported\n" + os.path.abspath("site/sitecustomize.py\n") in package.process.stdout
    assert package.calls() == {"main": 1}


def run_with(program, **variables):
    return subprocess.run(
        [sys.executable, program], env=os.environ | variables, check=True, capture_output=True
    )


def test_the_variable_reaches_what_exists_what_follows_and_says_what_already_runs(package):
    source = """
        from pkg import Engine

        def main():
            import inferprof

        main()

        def later():
            return Engine().wrapped()

        later()
        """
    run_with(package.write("late.py", source), INFERPROF_LINES=" pkg.engine.Engine.wrapped , late.py::*")
    result = inferprof.load("profiling").lines()
    assert {f["name"]: f["calls"] for f in result["functions"]} == {
        "later": 1,
        "Engine.wrapped": 1,
        "main": 0,
    }
    assert ["already running" in warning for warning in result["warnings"]] == [True]


def test_record_takes_over_from_the_default_folder(profiler):
    source = """
        import inferprof

        def work():
            pass

        work()
        with inferprof.record("chosen"):
            work()
            work()
        """
    run_with(profiler.write("program.py", source), INFERPROF_LINES="program.py::work")
    assert [inferprof.load(name).lines()["functions"][0]["calls"] for name in ("profiling", "chosen")] == [
        1,
        2,
    ]


def test_edited_source_is_refused_and_never_run(profiler):
    profiler.write("module.py", "def add(a, b):\n    return a + b\n\ndef same():\n    pass\n")
    source = """
        import module, pathlib
        path = pathlib.Path("module.py")
        path.write_text(path.read_text().replace("+", "-"))
        import inferprof
        print(module.add(3, 2), module.same())
        """
    assert run_with(profiler.write("program.py", source), INFERPROF_LINES="module.*").stdout == b"5 None\n"
    assert "differs from its source" in inferprof.load("profiling").lines()["warnings"][0]


def test_tensorrt_llms_variables_write_line_profilers_layout_for_each_rank(package, cli):
    package.write("program.py", "import inferprof\n" + Path("program.py").read_text())
    variables = {"TLLM_LINE_PROFILER_PATH": "out.txt", "TLLM_LINE_PROFILER_FUNCTIONS": "pkg.engine::scale"}
    run_with("program.py", **variables, TLLM_LINE_PROFILER_ENABLED="False")
    assert not list(Path().glob("out*"))
    for rank in "01":
        run_with("program.py", **variables, TLLM_LINE_PROFILER_ENABLED="True", RANK=rank, WORLD_SIZE="2")
    texts = sorted(Path().glob("out*"))
    assert [text.name for text in texts] == ["out.rank0.txt", "out.rank1.txt"]
    assert "Line #      Hits         Time  Per Hit   % Time  Line Contents" in texts[0].read_text()
    assert [(f["name"], f["calls"]) for f in cli.json("lines", *texts)["functions"]] == [("scale", 2)]
    ours, read_back = (cli.json("lines", path)["functions"][0] for path in ("profiling", texts[1]))
    assert [line["hits"] for line in ours["lines"]] == [line["hits"] for line in read_back["lines"]]
    assert ours["total_ns"] == pytest.approx(read_back["total_ns"], rel=0.01, abs=3)


def test_input_without_lines_says_which_would_have_them(cli, folder):
    with inferprof.record(folder), inferprof.section("a"):
        pass
    assert "run --lines" in cli("lines", folder, code=2).stderr
