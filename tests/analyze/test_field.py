"""Real traces from outside the corpus, whose diagnoses are model-labelled."""

import json

import pytest


def faults(analysis, label):
    kinds = [finding["kind"] for finding in analysis["findings"]]
    seen = {
        "steps": analysis["steps"]["count"] if analysis["steps"] else 0,
        "verdict": analysis["verdict"],
        "first": kinds[0] if kinds else None,
    }
    wrong = [f"{key} is {value}" for key, value in seen.items() if value not in label.get(key, [value])]
    wrong += [f"lacks {kind}" for kind in label.get("also", []) if kind not in kinds]
    return wrong + [f"has {kind}" for kind in label.get("never", []) if kind in kinds]


def test_every_trace_gets_the_labelled_diagnosis(cli, shared):
    labels = json.loads((shared / "field/labels.json").read_text())
    assert len(labels) >= 18
    found = {name: faults(cli.json("analyze", shared / "field" / name), labels[name]) for name in labels}
    assert {name: wrong for name, wrong in found.items() if wrong} == {}


def test_a_baseline_gives_the_ratio_of_like_steps(cli, shared):
    pairs = json.loads((shared / "field/pairs.json").read_text())
    assert len(pairs) >= 3
    for pair in pairs:
        before, after = (shared / "field" / pair[side] for side in ("before", "after"))
        ratio = cli.json("analyze", after, "--baseline", before)["baseline"]["step_ratio"]
        assert ratio == pytest.approx(pair["step_ratio"], abs=0.01), pair["after"]


def test_a_real_sync_is_named_with_its_line_and_the_engines_flag(cli, shared):
    findings = cli.json("analyze", shared / "field/rtx3090_vllm_moe_decode_a.json.gz")["findings"]
    (sync,) = [finding for finding in findings if finding["kind"] == "blocking_sync"]
    assert "gpu_model_runner.py(5474): _to_list" in sync["evidence"]
    assert "--async-scheduling" in sync["remedy"]


def test_no_real_operator_beats_its_devices_peak(cli, shared):
    operators = cli.json("analyze", shared / "field/h100_owlv2_infer.json.gz")["headline"]["top_operators"]
    assert operators[0]["shapes"] == [[16, 5185, 64], [16, 64, 5185]]
    assert 0.7 < max(operator["share_of_peak_flops"] for operator in operators) < 1


def test_a_real_trace_from_jax_gets_no_setting_of_pytorch(cli, shared):
    text = cli("analyze", shared / "field/mi300_jax_attention.xplane.pb.gz").stdout
    assert "jax.jit" in text and "python_tracer_level=0" in text
    assert "torch" not in text and "with_stack" not in text
