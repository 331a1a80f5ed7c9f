import csv
import importlib.util
import json
import subprocess
import sys
import types
from pathlib import Path
from xml.etree import ElementTree

import pytest

from inferprof.compat import reactor
from runs import noisy


@pytest.fixture
def samples(shared):
    return shared / "samples/reactor"


def table(path):
    rows = list(csv.reader(Path(path).read_text().splitlines()))[1:]
    return {(row[0], column): float(cell) for row in rows for column, cell in enumerate(row[1:7])}


def test_the_real_samples_get_the_right_verdicts(cli, samples):
    for base in ("profiling", "baselines", "baselines/baseline_1798209103917"):
        result = cli.json("compare", samples / base, samples / "profiling_slow", code=1)
        assert result["regressions"][0] == "frame_pipeline/vae_decode"
        assert set(result["regressions"]) <= {"frame_pipeline/vae_decode", "frame_pipeline"}
        assert cli.json("compare", samples / base, samples / "profiling_unchanged")["result"] == "pass"
    assert "assumed spread of 3%" in result["warnings"][0] and "first 2 samples" in result["warnings"][1]


def test_our_csv_equals_reactors_on_its_samples(cli, samples):
    cli("report", samples / "profiling", "--summary-only", "-o", "out")
    cli("report", *samples.glob("profiling/*.json"), "--aggregate", "--steady-state-skip", 2, "-o", "out")
    theirs = [*samples.glob("profiling/*.csv"), *samples.glob("aggregate/*.csv")]
    assert len(theirs) == 4
    for path in theirs:
        assert table(Path("out", path.name)) == pytest.approx(table(path), abs=1.001e-6)
    source = min(samples.glob("profiling/*.json"))
    cli("export", source, "--to", "reactor", "-o", "again")
    assert table(f"again/{source.stem}_sections.csv") == pytest.approx(
        table(min(samples.glob("profiling/*.csv"))), abs=1.001e-6
    )


CSV = "section_path,count,mean_ms,p50_ms,p90_ms,p99_ms,max_ms\r\nframe,54,1.5,1.25,2.5,3.5,4.5\r\n"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CSV,
        CSV.replace(",", ";").replace(".", ","),
        "sep=,\n" + CSV.replace("p50", "P50") + ",,,\n\n",
        CSV.replace(",", "\t"),
    ],
)
def test_a_baseline_csv_survives_a_spreadsheet(cli, saved):
    Path("saved.csv").write_text(saved)
    frame = cli.json("report", "saved.csv")["sections"]["frame"]
    assert (frame["count"], frame["p50_ms"], frame["total_ms"]) == (54, 1.25, 81)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CSV.replace(".", ","), "more cells"),
        (CSV.replace("1.25", "1.250.000"), "not a plain number"),
        (CSV.replace("1.25", "1250"), "mangled"),
        (CSV.replace("frame", ""), "is empty"),
    ],
)
def test_an_ambiguous_csv_is_refused(cli, saved, cause):
    Path("saved.csv").write_text(saved)
    assert "line 2: " in (refusal := cli("report", "saved.csv", code=2).stderr) and cause in refusal


def test_each_flush_writes_one_set_and_a_run_in_both_forms_counts_once(cli, programs, folder, counts):
    cli(
        "run", "--enable-profiling", "--profiling-output-dir", folder, "--", *programs.command("reactor_user")
    )
    files = sorted(folder.glob("profiling_*[0-9].json"))
    sets = [json.loads(file.read_text())["sections"] for file in files]
    paths = [
        "frame_pipeline",
        "frame_pipeline/model/forward",
        "frame_pipeline/model/forward/decode",
        "first_frame",
    ]
    assert [{path: s["count"] for path, s in each.items()} for each in sets] == [
        dict.fromkeys(paths, n) for n in (3, 2, 1)
    ]
    assert all(len(list(folder.glob(f"run_{file.stem[10:]}/{file.stem}*"))) == 4 for file in files)
    assert counts() == dict.fromkeys(paths, 6)
    assert cli.json("report", folder, "--aggregate")["sections"]["first_frame"]["count"] == 6

    script = (
        Path(importlib.util.find_spec("reactor_runtime").origin).parent
        / "profiling/plotting/plot_profiling.py"
    )
    subprocess.run(
        [sys.executable, script, folder, "--aggregate", "--summary-only", "-o", "theirs"], check=True
    )
    cli("report", folder, "--aggregate", "--summary-only", "-o", "ours")
    ours, theirs = (table(f"{side}/profiling_aggregate_sections.csv") for side in ("ours", "theirs"))
    assert ours == pytest.approx(theirs, abs=1e-4)


def test_with_nothing_recording_it_writes_nothing(programs, tmp_path):
    assert programs.run("reactor_user").stderr == "" and list(tmp_path.iterdir()) == []


def test_timers_refuse_misuse_and_the_no_op_does_not():
    timer = reactor.get_profiler().timer("t", bucket_boundaries=reactor.BucketPreset.FAST)
    with pytest.raises(RuntimeError, match="not running"):
        timer.stop()
    timer.start()
    with pytest.raises(RuntimeError, match="already running"):
        timer.start()
    with reactor.NoOpProfiler().section("s") as section:
        reactor.NoOpProfiler().timer("t").stop()
    assert section.elapsed_ms == 0


def test_the_context_forwards_to_the_runtime(monkeypatch):
    runtime = types.SimpleNamespace(get_ctx=lambda: types.SimpleNamespace(should_stop=lambda: True))
    monkeypatch.setitem(sys.modules, "reactor_runtime", runtime)
    assert reactor.get_ctx().should_stop() and reactor.get_ctx().profiler() is reactor.get_profiler()
    monkeypatch.setitem(sys.modules, "reactor_runtime", None)
    with pytest.raises(AttributeError, match="needs a Reactor runtime"):
        _ = reactor.get_ctx().emit_block


def test_charts_follow_the_flags(cli):
    noisy("runs", {"frame": 20, "frame/<a>": 0.005, "load": 3000}, runs=2)
    assert "inferprof report runs -o reports" in cli("report", "runs").stdout
    cli("report", "runs", "-o", "each", "-f", "pdf", "--no-hist")
    assert sorted(path.name for path in Path("each").glob("*.pdf")) == [
        "profiling_1_boxplot.pdf",
        "profiling_2_boxplot.pdf",
    ]
    cli(
        "report",
        "runs",
        "--aggregate",
        "-o",
        "all",
        "-f",
        "svg",
        "--title",
        "Wan",
        "--tag",
        "v2",
        "--exclude",
        "load",
    )
    for chart in ("boxplot", "histograms"):
        texts = {element.text for element in ElementTree.parse(f"all/profiling_aggregate_{chart}.svg").iter()}
        assert {"[v2] Wan", "frame/<a>"} < texts and "load" not in texts


def test_flushes_go_to_the_folder_for_reactors_files(cli, programs):
    cli(
        "run",
        "-o",
        "ours",
        "--enable-profiling",
        "--profiling-output-dir",
        "theirs",
        "--",
        *programs.command("reactor_user"),
    )
    assert cli.json("report", "theirs", "--aggregate")["sections"]["first_frame"]["count"] == 6
