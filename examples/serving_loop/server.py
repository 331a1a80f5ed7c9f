"""A small serving loop with the host inefficiencies that real ones collect. The model is real and tiny."""

from dataclasses import dataclass, field

import torch

VOCABULARY = 4096


@dataclass
class Request:
    id: int
    priority: int
    last_token: int
    output: list[int] = field(default_factory=list)
    credit: float = 0.0


class Server:
    def __init__(self, requests: list[Request]) -> None:
        torch.manual_seed(0)
        self.model = torch.nn.Sequential(torch.nn.Embedding(VOCABULARY, 8), torch.nn.Linear(8, 64))
        self.requests = requests
        self.blocked_tokens = list(range(3, VOCABULARY, 11))

    def schedule(self) -> None:
        for request in self.requests:
            # Each request's share of all priority
            total = sum(other.priority for other in self.requests)
            request.credit += request.priority / total

    def prepare_inputs(self) -> torch.Tensor:
        tokens = []
        for request in self.requests:
            tokens.append(request.last_token)
        return torch.tensor(tokens)

    def update(self, sampled: torch.Tensor) -> None:
        for index, request in enumerate(self.requests):
            request.last_token = sampled[index].item()

    def emit(self) -> None:
        for request in self.requests:
            if request.last_token not in self.blocked_tokens:
                request.output.append(request.last_token)

    @torch.inference_mode()
    def step(self) -> None:
        self.schedule()
        tokens = self.prepare_inputs()
        self.update((self.model(tokens).argmax(-1) * 61 + tokens) % VOCABULARY)
        self.emit()


def make_server(count: int) -> Server:
    return Server([Request(index, 1 + index % 3, index * 7 % VOCABULARY) for index in range(count)])
