"""Runs an unmodified server under `inferprof run`, uses it as a client and an operator would, and prints what it saw.

Its arguments are the engine, the model's folder and the recording's. It belongs in a network namespace of its own.
"""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from servers import BIN, arguments, environment, send, serving

engine, model, folder = sys.argv[1:]
METRICS_PORT = 8101


def stream(prompt, tokens):
    options = {"stream": True, "stream_options": {"include_usage": True}, "temperature": 1.0}
    response = send(
        "POST", "/v1/completions", {"model": model, "prompt": prompt, "max_tokens": tokens, **options}
    )
    assert response.status == 200, response.read()
    return response


def complete(prompt, tokens=48):
    began = time.perf_counter()
    lines = [(time.perf_counter(), line) for line in stream(prompt, tokens) if line.startswith(b"data: {")]
    usage = json.loads(lines[-1][1].removeprefix(b"data: "))["usage"]
    return {"ttft_ms": 1e3 * (lines[0][0] - began), "end_to_end_ms": 1e3 * (lines[-1][0] - began), **usage}


def complete_many(name, clients=4):
    with ThreadPoolExecutor(clients) as pool:
        return list(
            pool.map(complete, [f"{name} {client} swordfish " + "word " * 20 for client in range(clients)])
        )


@contextmanager
def under_load():
    is_over = threading.Event()

    def work():
        while not is_over.is_set():
            complete_many(time.time())

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def inferprof(*arguments):
    result = subprocess.run([BIN / "inferprof", *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout) if "--json" in arguments else result.stderr


def report():
    time.sleep(0.5)
    return inferprof("report", folder, "--json")


def py_spy_stacks(pid):
    """Returns how often py-spy saw each stack."""
    output = Path(folder).with_name("py-spy.txt")
    options = [
        "--nonblocking",
        "--idle",
        "--function",
        "--format",
        "raw",
        "--duration",
        "8",
        "--output",
        output,
    ]
    subprocess.run([BIN / "py-spy", "record", "--pid", str(pid), *options], capture_output=True)
    lines = (line.rpartition(" ") for line in output.read_text().splitlines())
    return {stack: int(count) for stack, _, count in lines}


def use(server):
    seen = {}
    complete_many("warm-up")
    seen["warm"] = report()
    seen["client"] = [each for number in range(8) for each in complete_many(number)]
    time.sleep(1)
    seen["loaded"] = report()
    seen["metrics"] = send("GET", "/metrics", port=METRICS_PORT).read().decode()

    with stream("abandoned", 1500) as response:
        response.readline()
    time.sleep(2)
    seen["after_abort"] = report()

    roles = seen["loaded"]["runs"][0]["roles"]
    runs_model = next(each for each in roles if each["role"] in ("engine", "scheduler", "worker"))
    with under_load():
        seen["before_py_spy"] = report()
        seen["py_spy"] = py_spy_stacks(runs_model["pid"])
        seen["after_py_spy"] = report()
        seen["attach"] = inferprof("attach", server.pid, "--json")
        seen["drill"] = inferprof("drill", folder, "prepare_inputs", "--duration", "10s", "--json")
        seen["trace"] = inferprof("trace", folder, "--steps", "4")
    return seen | {"model_process": runs_model}


command = [BIN / "inferprof", "run", "-o", folder, "--", *arguments(engine, model)]
with serving(command, environment(engine) | {"INFERPROF_PROMETHEUS": str(METRICS_PORT)}) as server:
    print(json.dumps(use(server)))
