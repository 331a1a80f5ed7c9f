"""Compiles instrumented code as one graph, importing the module named in argv first."""

import importlib
import sys

importlib.import_module(sys.argv[1])

import torch  # noqa: E402

import inferprof  # noqa: E402


@inferprof.profile
def halves(x):
    yield x / 2
    yield x / 2


class Model(torch.nn.Module):
    @inferprof.profile("forward", gpu="event")
    def forward(self, x):
        with inferprof.section("scale", category="math"):
            inferprof.annotate(batch=x.shape[0])
            x = sum(halves(x * 2))
        with inferprof.section("activate", gpu="sync"):
            inferprof.mark("activated", rows=len(x))
            inferprof.metric("rows", len(x), better="higher")
            inferprof.step("decode")
            return inferprof.profile(lambda y: y.relu())(x)


def with_a_break(x):
    with inferprof.section("broken"):
        x = x + 1
        torch._dynamo.graph_break()
        return x * 2


graphs = []


def backend(graph, _inputs):
    graphs.append(graph)
    return graph


x = torch.arange(-2.0, 2.0)
compiled = torch.compile(Model(), fullgraph=True, backend=backend)
assert torch.equal(compiled(x), (x * 2).relu())
with inferprof.record("profiling"):
    with inferprof.section("outside"):
        assert torch.equal(compiled(x), (x * 2).relu())
    assert len(graphs) == 1, "turning the recorder on recompiled"
    Model()(x)
    assert torch.equal(torch.compile(Model(), fullgraph=True, backend="aot_eager")(x), (x * 2).relu())
    assert torch.equal(torch.compile(with_a_break, backend=backend)(x), (x + 1) * 2)
    assert len(graphs) == 3
    # More functions than the limit of compilations for one code object.
    for power in range(12):
        function = inferprof.profile(eval(f"lambda x: x ** {power}"))
        assert torch.equal(torch.compile(function, fullgraph=True, backend="eager")(x), x**power)
assert not torch.cuda.is_initialized()
