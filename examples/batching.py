"""Continuous batching on distilgpt2: inferprof run -- python examples/batching.py --mode overlap

Each step feeds one token to every slot: the next of its prompt, or the one that it sampled last. In sync mode
the host reads a step's tokens before it prepares the next, so host and GPU take turns. In overlap mode the
tokens stay on the device, and the host reads them one step late.
"""

import argparse
import random
import statistics
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

import inferprof

MODEL = "distilbert/distilgpt2"
PROMPTS = [
    "The GPU was idle because",
    "A profiler should",
    "In the morning the server",
    "The fastest way to a result is",
]


@dataclass
class Request:
    prompt: list[int]
    new_tokens: int
    fed: int = 0
    output: list[int] = field(default_factory=list)
    times: list[float] = field(default_factory=list)


@dataclass
class Step:
    """A step's tokens on their way to the host, and the slots whose token is output."""

    receivers: list[tuple[int, Request]]
    tokens: torch.Tensor
    arrived: Any


class Engine:
    def __init__(self, model: GPT2LMHeadModel, requests: list[Request], slots: int) -> None:
        self.model, self.device, config = model, model.device, model.config
        self.waiting = deque(requests)
        self.slots: list[Request | None] = [None] * slots
        length = max(len(request.prompt) + request.new_tokens for request in requests)
        shape = (config.n_layer, 2, slots, config.n_head, length, config.n_embd // config.n_head)
        self.cache = torch.zeros(shape, device=self.device)
        self.rows = torch.arange(slots, device=self.device)
        self.columns = torch.arange(length, device=self.device)
        self.sampled = torch.zeros(slots, dtype=torch.long, device=self.device)

    @inferprof.profile("schedule")
    def schedule(self) -> bool:
        for slot, request in enumerate(self.slots):
            if request is None or request.fed == len(request.prompt) + request.new_tokens - 1:
                self.slots[slot] = self.waiting.popleft() if self.waiting else None
        return any(self.slots)

    @inferprof.profile("prepare_inputs")
    def prepare_inputs(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Each slot's position, and its prompt token or -1 for the one that it sampled."""
        rows = [
            (r.fed, r.prompt[r.fed] if r.fed < len(r.prompt) else -1) if r else (0, 0) for r in self.slots
        ]
        inputs = torch.tensor(rows, pin_memory=self.device.type == "cuda").to(self.device, non_blocking=True)
        return inputs[:, 0], inputs[:, 1]

    @inferprof.profile("forward", gpu="event")
    def forward(self, positions: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        body = self.model.transformer
        states = body.wte(torch.where(tokens < 0, self.sampled, tokens)) + body.wpe(positions)
        visible = (self.columns <= positions[:, None])[:, None, None]
        for block, (keys, values) in zip(body.h, self.cache, strict=True):
            projected = block.attn.c_attn(block.ln_1(states)).view(len(states), 3, keys.shape[1], -1)
            query, keys[self.rows, :, positions], values[self.rows, :, positions] = projected.unbind(1)
            attended = torch.nn.functional.scaled_dot_product_attention(
                query[:, :, None], keys, values, visible
            )
            states = states + block.attn.c_proj(attended.flatten(1))
            states = states + block.mlp(block.ln_2(states))
        return self.model.lm_head(body.ln_f(states))

    @inferprof.profile("sample", gpu="event")
    def sample(self, logits: torch.Tensor) -> Step:
        self.sampled = logits.argmax(-1)
        tokens = self.sampled.to("cpu", non_blocking=True)
        arrived = torch.cuda.current_stream().record_event() if self.device.type == "cuda" else None
        running = [(slot, request) for slot, request in enumerate(self.slots) if request]
        for _, request in running:
            request.fed += 1
        return Step([(slot, r) for slot, r in running if r.fed >= len(r.prompt)], tokens, arrived)

    @inferprof.profile("update")
    def update(self, step: Step) -> None:
        with inferprof.section("wait"):
            if step.arrived is not None:
                step.arrived.synchronize()
        with inferprof.section("append"):
            tokens, now = step.tokens.tolist(), time.perf_counter()
            for slot, request in step.receivers:
                request.output.append(tokens[slot])
                request.times.append(now)

    def run(self, steps_ahead: int) -> None:
        unread: deque[Step] = deque()
        while self.schedule():
            unread.append(step := self.sample(self.forward(*self.prepare_inputs())))
            if len(unread) > steps_ahead:
                self.update(unread.popleft())
            inferprof.step("decode" if step.receivers else "prefill")
        for step in unread:
            self.update(step)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--mode", choices=["sync", "overlap"], default="sync")
    parser.add_argument("--requests", type=int, default=32)
    parser.add_argument("--slots", type=int, default=16)
    parser.add_argument("--new-tokens", type=int, default=32, help="at most, for each request; at least 2")
    parser.add_argument("--random-weights", action="store_true", help="download nothing")
    parser.add_argument(
        "--check", action="store_true", help="compare the last request with transformers' generate"
    )
    options = parser.parse_args()

    generator = random.Random(0)
    torch.manual_seed(0)
    if options.random_weights:
        model, decode = GPT2LMHeadModel(GPT2Config(n_layer=6)), str
        prompts = [generator.choices(range(50_000), k=len(prompt.split())) for prompt in PROMPTS]
    else:
        model, tokenizer = GPT2LMHeadModel.from_pretrained(MODEL), AutoTokenizer.from_pretrained(MODEL)
        prompts, decode = [tokenizer.encode(prompt) for prompt in PROMPTS], tokenizer.decode
    model = model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
    lengths = (
        generator.randint(max(2, options.new_tokens // 2), options.new_tokens)
        for _ in range(options.requests)
    )
    requests = [Request(generator.choice(prompts), length) for length in lengths]

    with torch.inference_mode():
        engine, started = Engine(model, requests, options.slots), time.perf_counter()
        engine.run(steps_ahead=options.mode == "overlap")
        rate = sum(len(request.output) for request in requests) / (time.perf_counter() - started)
    tpot_ms = statistics.median((r.times[-1] - r.times[0]) / (len(r.times) - 1) for r in requests) * 1e3
    inferprof.metric("tokens_per_s", rate, better="higher")
    inferprof.metric("tpot_ms", tpot_ms, better="lower")

    last = requests[-1]
    print(repr(decode(last.prompt + last.output)))
    if options.check:
        prompt = torch.tensor([last.prompt], device=model.device)
        expected = model.generate(prompt, max_new_tokens=last.new_tokens, do_sample=False, pad_token_id=0)
        print("matches transformers" if expected[0].tolist() == last.prompt + last.output else "DIFFERS")
    print(f"{options.mode} on {model.device.type}: {rate:.0f} tokens/s, TPOT {tpot_ms:.2f} ms")


if __name__ == "__main__":
    main()
