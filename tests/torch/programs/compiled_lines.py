"""Runs a function eagerly, compiled as one graph, and compiled around a graph break."""

import torch


def parts(x):
    yield x / 2
    yield from [x / 4]


class Model(torch.nn.Module):
    @torch.no_grad()
    def forward(self, x):
        for part in parts(x):
            x = x + part
        return torch.stack([x * scale for scale in (1, 2)])


def broken(x):
    with torch.no_grad():
        x = x + 1
        torch._dynamo.graph_break()
    return x * 2


graphs = []


def counting(graph, _):
    graphs.append(graph)
    return graph


model, x = Model(), torch.ones(3)
assert torch.equal(model(x), torch.compile(model, fullgraph=True, backend=counting)(x))
assert torch.equal(broken(x), torch.compile(broken, backend=counting)(x))
print(len(graphs))
