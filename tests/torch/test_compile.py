import pytest
import torch

import inferprof


@pytest.mark.parametrize("first", ["inferprof", "torch", "torch._dynamo"])
def test_instrumented_code_compiles_as_one_graph_on_and_off(programs, folder, counts, first):
    ours = [line for line in programs.run("compiled", first).stderr.splitlines() if "inferprof" in line]
    assert [line for line in ours if "GPU sections get host time" not in line] == []
    eager = {"forward": 1, "forward/scale": 1, "forward/scale/halves": 3, "forward/activate": 1}
    eager["forward/activate/<lambda>"] = 1
    assert counts() == {"outside": 1, **eager}
    assert inferprof.load(folder).report()["runs"][0]["metadata"]["torch_version"] == torch.__version__
