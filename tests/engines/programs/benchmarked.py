"""Has vLLM's or SGLang's own benchmark client write its results against that engine's server.

Its arguments are the engine, the model's folder and a folder for the results. `whole` gets three runs in which all
requests succeed. `failing` gets three in which the server refuses the requests that exceed the model's length.
"""

import subprocess
import sys
from pathlib import Path

from servers import BIN, PORT, arguments, environment, serving

engine, model, folder = sys.argv[1:]
RUNS = 3
PROMPTS = 20
# The model has 2,048 positions.
INPUT_TOKENS = {"whole": 64, "failing": {"vllm": 2000, "sglang": 2600}[engine]}


def client(input_tokens, result):
    common = ["--host", "127.0.0.1", "--port", PORT, "--model", model, "--num-prompts", PROMPTS]
    common += ["--random-input-len", input_tokens, "--random-output-len", 16, "--max-concurrency", 4]
    common += ["--random-range-ratio", 0.5]
    if engine == "vllm":
        saving = ["--save-result", "--result-filename", result.with_suffix(".json")]
        return [BIN / "vllm", "bench", "serve", *common, "--dataset-name", "random", "--ignore-eos", *saving]
    # This client appends each run to one file.
    saving = ["--output-file", result.with_name("result.jsonl")]
    own = ["--backend", "sglang", "--dataset-name", "random-ids", "--warmup-requests", 0, "--tokenize-prompt"]
    return [sys.executable, "-m", "sglang.benchmark.server_traffic", *common, *own, *saving]


with serving(arguments(engine, model), environment(engine)):
    for name, input_tokens in INPUT_TOKENS.items():
        Path(folder, name).mkdir(parents=True)
        for run in range(RUNS):
            command = client(input_tokens, Path(folder, name, f"result{run}"))
            subprocess.run(list(map(str, command)), env=environment(engine), stdout=sys.stderr, check=True)
