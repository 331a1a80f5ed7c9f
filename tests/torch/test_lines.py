import inferprof


def test_probes_cause_no_graph_break(cli, programs, folder):
    spec = "compiled_lines.Model.forward,compiled_lines::parts,compiled_lines::broken"
    assert cli("run", "--lines", spec, "--", *programs.command("compiled_lines")).stdout == "3\n"
    calls = {function["name"]: function["calls"] for function in inferprof.load(folder).lines()["functions"]}
    assert calls == {"Model.forward": 1, "parts": 1, "broken": 1}


def test_drill_down_gets_from_generate_into_the_models_forward(cli, programs, folder, monkeypatch):
    # On a busy machine torch's threads wait for each other, and any small operator can then be the slowest.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    spec = "transformers.GPT2LMHeadModel.generate"
    process = cli("run", "--lines", spec, "--drill-down", "--", *programs.command("generate"))
    assert process.stdout.startswith("The GPU was idle because")
    result = inferprof.load(folder).lines()
    called = {function["name"] for function in result["functions"] if function["calls"]}
    assert {"GenerationMixin.generate", "GPT2LMHeadModel.forward", "GPT2Block.forward"} <= called
    # One wait for the disk or for a core can make any line the slowest, so only steady costs are ranked.
    top = next(each for each in result["hotspots"] if each["hits"] > 10 and not each["outlier_ns"])
    assert top["class"] == "COMPUTE" and top["function"].endswith(".forward"), result["hotspots"][:3]
    path = [name for name in [*top["reached_through"], top["function"]] if "<locals>" not in name]
    assert path[0] == "GenerationMixin.generate" and len(set(path)) == len(path)
    # A function that was already running when it was reached has no probes yet, so any may be missing.
    nesting = ["GenerationMixin._sample", "GPT2LMHeadModel.forward", "GPT2Model.forward", "GPT2Block.forward"]
    assert [name for name in path if name in nesting] == [name for name in nesting if name in path]
    assert top["compute_ns"] > top["dispatch_ns"] > 0
