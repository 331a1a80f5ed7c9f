"""The tools of `inferprof mcp` answer as the commands do, in replies that fit a model's context."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from mcp import MCPError

import inferprof

FIXTURES = Path(__file__).parent.parent / "fixtures"
PAGE_BYTES = 10_000
BERT = "corpus/kineto/h100_bert_small_infer.json.gz"
REACTOR = "samples/reactor"


def record(folder, names, label=None):
    with inferprof.record(folder, label=label):
        for name in names:
            with inferprof.section(name):
                pass


def as_flags(arguments):
    """Spells a tool's arguments as the command takes them."""
    for name, value in arguments.items():
        flag = "--" + name.replace("_", "-")
        for item in value if isinstance(value, list) else [value]:
            if name in ("paths", "base", "new"):
                yield item
            elif item is True:
                yield flag
            else:
                yield f"{flag}={item}"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_tools_are_named_after_the_commands_and_take_their_flags(serve, cli, mode):
    tools = serve(mode=mode).tools()
    assert set(tools) == {"list", "report", "analyze", "lines", "compare", "explain", "whatif"}
    assert all(tool.annotations.read_only_hint for tool in tools.values())
    # A model reads all of this before its first call.
    assert sum(len(tool.model_dump_json(exclude_none=True)) for tool in tools.values()) < 14_000
    for name in set(tools) - {"list"}:
        flags = set(re.findall(r"--([\w-]+)", cli(name, "--help").stdout))
        ours = {argument.replace("_", "-") for argument in tools[name].input_schema["properties"]}
        assert ours - flags <= {"paths", "base", "new", "pointer", "page"}, name


QUESTIONS = [
    ("report", {"paths": [str(FIXTURES / "recording_v3")]}),
    ("report", {"paths": [f"{REACTOR}/profiling"], "aggregate": True, "steady_state_skip": 2}),
    ("analyze", {"paths": [BERT], "by": "operator", "start": "1ms"}),
    ("analyze", {"paths": [BERT], "baseline": BERT}),
    ("analyze", {"paths": ["corpus/nsys/a100_saxpy_mpi_2022.sqlite.gz"]}),
    ("whatif", {"paths": [BERT]}),
    ("whatif", {"paths": [BERT], "graph": True, "no_sync": True, "faster": ["aten::linear=2"]}),
    ("explain", {"paths": [str(FIXTURES / "recording_v2_stalls")], "top": 1}),
    ("lines", {"paths": ["samples/line_profiler/api.lprof"], "top": 2, "all": True}),
    ("lines", {"paths": [str(FIXTURES / "recording_v1_lines")]}),
    ("compare", {"base": f"{REACTOR}/profiling", "new": f"{REACTOR}/profiling_slow"}),
    (
        "compare",
        {"base": f"{REACTOR}/profiling", "new": f"{REACTOR}/profiling_slow", "regression_threshold": 900},
    ),
]


@pytest.mark.parametrize(("tool", "arguments"), QUESTIONS)
def test_a_tool_says_what_its_command_prints(serve, cli, shared, monkeypatch, tool, arguments):
    monkeypatch.chdir(shared)
    agent = serve(shared, FIXTURES)
    command = [cli.path, tool, *as_flags(arguments)]
    as_json = subprocess.run([*command, "--json"], capture_output=True, text=True)
    assert json.loads(agent.ask(tool, **arguments, json=True)) == json.loads(as_json.stdout)

    printed = subprocess.run(command, capture_output=True, text=True)
    warnings = printed.stderr.replace("inferprof: warning: ", "warning: ")
    answer = printed.stdout.partition("\nTo see it all on one page")[0]
    assert agent.ask(tool, **arguments) == (f"{warnings}\n{answer}" if warnings else answer)


def test_list_gives_paths_and_runs_that_the_other_tools_take(serve, tmp_path):
    record("runs/first", ["old"], label="before")
    record("runs/first", ["new"], label="after")
    record(".hidden", ["hidden"])
    event = {"ph": "X", "name": "traced", "ts": 0, "dur": 5, "pid": 1, "tid": 1}
    (tmp_path / 'runs/first/a "b"\n.json').write_text(json.dumps({"traceEvents": [event]}))
    (tmp_path / "package.json").write_text('{"name": "no trace"}')
    agent = serve()

    items = [json.loads(line) for line in agent.ask("list").splitlines()]
    assert [item["label"] for item in items if "run" in item] == ["after", "before"]
    sections = [
        agent.ask("report", paths=[item["path"]], run=item.get("run"), pointer="/sections") for item in items
    ]
    assert sorted(name for found in sections for name in json.loads(found)) == ["new", "old", "traced"]
    assert json.loads(agent.ask("list", folder=".hidden"))["format"] == "recording"
    assert "no such file or folder" in agent.error("list", folder="missing")


def test_list_says_when_there_is_nothing_and_when_it_gave_up(serve, tmp_path):
    agent = serve()
    assert agent.ask("list").startswith("No recording, trace or line timings were found")
    record("deep", ["found"])
    for number in range(20_000):
        (tmp_path / str(number)).touch()
    assert 'such as "./deep", name it as "folder"' in agent.ask("list")


def test_a_long_reply_comes_in_pages_of_one_answer(serve, cli, folder):
    record(folder, [f"구간_{number}" for number in range(600)])
    expected = cli.json("report", folder)
    agent = serve()
    text, note = agent.blocks("report", paths=["profiling"], json=True)
    last = int(re.match(r'This is page 1 of (\d+)\. For the next, repeat the call with "page": 2', note)[1])
    assert "/sections" in note and last > 3

    record(folder, ["a later run"])
    pages = [text] + [
        agent.blocks("report", paths=["profiling"], json=True, page=n)[0] for n in range(2, last + 1)
    ]
    assert max(len(page.encode()) for page in pages) <= PAGE_BYTES
    assert json.loads("".join(pages)) == expected
    beyond = agent.error("report", paths=["profiling"], json=True, page=last + 1)
    assert beyond == f"there is no page {last + 1}; the last is {last}"
    assert "a later run" in agent.ask("report", paths=["profiling"], json=True)


def test_a_pointer_gives_a_part_and_a_wrong_one_says_what_there_is(serve, folder):
    record(folder, ["a", "a", "b"])
    agent = serve(folder)
    assert agent.blocks("report", paths=[str(folder)], pointer="/sections/a/count") == ["2"]
    assert re.search(
        "'/sections' has /[ab], /[ab]$", agent.error("report", paths=[str(folder)], pointer="/sections/c")
    )
    assert "a pointer starts with /" in agent.error("report", paths=[str(folder)], pointer="sections")


def test_many_warnings_do_not_push_the_answer_off_the_first_page(serve, folder):
    record(folder, ["the_answer"])
    for number in range(300):
        (folder / f"damaged{number}.inferprof").write_text("not a log")
    agent = serve()
    first_page, _ = agent.blocks("report", paths=["profiling"])
    assert "the_answer" in first_page and "292 more follow the answer" in first_page
    assert agent.ask("report", paths=["profiling"]).count("warning: skipped") == 300


def test_bad_input_gets_an_error_that_names_it_and_the_server_goes_on(serve, folder):
    record(folder, ["a"])
    agent = serve()
    paths = {"paths": ["profiling"]}
    for tool, arguments, message in [
        ("report", {}, "the argument 'paths' is required"),
        ("report", {"paths": []}, "the argument 'paths' is required"),
        ("report", {"paths": [""]}, 'invalid value "" for paths: expected a path'),
        ("report", {"paths": [{}]}, "invalid value [{}] for paths: expected a list of strings"),
        ("report", {"paths": ["missing"]}, "missing: no such file or folder"),
        ("report", {"paths": ["a\0\x1b"]}, r"a\u{0}\u{1b}: "),
        ("report", paths | {"output": "x"}, "there is no argument 'output'; this tool takes paths, run"),
        ("report", paths | {"last": "soon"}, 'invalid value "soon" for last: expected a time such as'),
        ("report", paths | {"page": -1}, "invalid value -1 for page: expected a whole number"),
        ("report", paths | {"label": "x" * 100_000}, "no run has the label 'xxx"),
        ("analyze", paths | {"by": "kernel"}, "expected one of section, module, operator, frame"),
        ("analyze", paths | {"step": "("}, "unclosed group"),
        ("lines", paths | {"base_label": "x"}, "the argument 'baseline' is required"),
        ("lines", paths, "this input has no line timings"),
        ("whatif", paths, "a replay needs GPU activities"),
        ("explain", paths, "this input has no steps to explain"),
        ("compare", {"base": "profiling"}, "the argument 'new' is required"),
    ]:
        error = agent.error(tool, **arguments)
        assert message in error and len(error) <= 2000
    with pytest.raises(MCPError, match="there is no tool 'run'; the tools are list, report"):
        agent.blocks("run")
    assert agent.ask("report", paths="profiling", label=None, pointer="/sections/a/count") == "1"


def test_the_command_refuses_what_it_cannot_serve_and_ends_with_its_input(cli, tmp_path):
    (tmp_path / "file").touch()
    assert "cannot serve missing: No such file" in cli("mcp", "missing", input="", code=2).stderr
    assert "cannot serve file: it is not a folder" in cli("mcp", "file", input="", code=2).stderr
    assert "name the folders that may be read" in cli("mcp", input="", cwd="/", code=2).stderr
    ended = cli("mcp", input="")
    assert (ended.stdout, ended.stderr) == ("", "")
