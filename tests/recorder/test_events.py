import numpy as np
import pytest

import inferprof


def named(events, name):
    return [event for event in events if event["name"] == name]


def test_annotate_sets_arguments_of_the_innermost_section(folder, cli):
    with inferprof.record(folder):
        inferprof.annotate(outside=True)
        with inferprof.section("outer"):
            with inferprof.section("inner"):
                inferprof.annotate(batch=1, name="first")
                inferprof.annotate(batch=32)
            inferprof.annotate(done=True)
    events = cli.events(folder)
    assert named(events, "inner")[0]["args"] == {"batch": 32, "name": "first"}
    assert named(events, "outer")[0]["args"] == {"done": True}


class Unprintable:
    def __str__(self):
        raise RuntimeError


def test_any_value_can_be_an_argument(folder, cli):
    endless = []
    endless.append(endless)
    values = {
        "name": ("shadows nothing", "shadows nothing"),
        "none": (None, None),
        "huge": (2**70, str(2**70)),
        "negative": (-5, -5),
        "nan": (float("nan"), "NaN"),
        "shape": ((2, [3.5, False]), [2, [3.5, False]]),
        "scalar": (np.int32(7), 7),
        "array": (np.zeros((2, 3)), "ndarray[2, 3]"),
        "broken": (Unprintable(), "<Unprintable>"),
        "endless": (endless, [[[[None]]]]),
        "long": ("x" * 5000, "x" * 1021 + "…"),
    }
    with inferprof.record(folder):
        inferprof.mark("miss", **{key: given for key, (given, _) in values.items()})
    assert named(cli.events(folder), "miss")[0]["args"] == {
        key: stored for key, (_, stored) in values.items()
    }


def test_arguments_past_the_limit_are_counted(folder):
    with inferprof.record(folder), inferprof.section("s"):
        inferprof.annotate(**{f"key{number}": "x" * 1000 for number in range(10)})
    report = inferprof.load(folder).report()
    assert report["sections"]["s"]["count"] == 1
    assert "dropped 6 arguments" in report["warnings"][0]


def test_a_metric_is_the_median_of_its_samples(folder):
    with inferprof.record(folder):
        for value in (10, np.float32(30), 1000.0, float("nan")):
            inferprof.metric("tokens_per_s", value, better="higher")
        inferprof.metric("batch", value=4)
    report = inferprof.load(folder).report()
    assert report["metrics"] == {
        "tokens_per_s": {"value": 30, "count": 3, "better": "higher"},
        "batch": {"value": 4, "count": 1, "better": None},
    }
    assert "NaN" in report["warnings"][0]


def test_steps_keep_their_phase(folder, cli):
    with inferprof.record(folder):
        inferprof.step("prefill")
        inferprof.step()
    assert [event["args"]["phase"] for event in named(cli.events(folder), "step")] == ["prefill", ""]
    assert inferprof.load(folder).report()["runs"][0]["steps"] == 2


def test_misuse_raises_even_with_the_recorder_off():
    with pytest.raises(TypeError, match="must be a number, not str"):
        inferprof.metric("m", "3")
    with pytest.raises(ValueError, match="'higher' or 'lower'"):
        inferprof.metric("m", 3, better="up")
    with pytest.raises(TypeError, match="must be a str"):
        inferprof.step(3)
