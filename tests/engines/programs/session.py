"""Runs an unmodified server under `inferprof run`, uses it as a client and an operator would, and prints what it saw.

Its arguments are the engine, the model's folder and the recording's. It belongs in a network namespace of its own.
"""

import http.client
import json
import os
import shlex
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

engine, model, folder = sys.argv[1:]
BIN = Path(sys.executable).parent
PORT = 8100
METRICS_PORT = 8101
START_SECONDS = 900

COMMANDS = {
    "transformers": f"transformers serve {model} --device cpu --continuous-batching --cb-num-blocks 256 "
    "--cb-block-size 32 --cb-max-batch-tokens 512",
    "vllm": f"vllm serve {model} --tensor-parallel-size 2 --dtype float32 --enforce-eager "
    "--worker-cls vllm_standin.Worker --kv-cache-memory-bytes 100000000 --max-num-batched-tokens 16384 "
    """--max-num-seqs 32 --compilation-config '{"custom_ops": ["none"]}'""",
    "sglang": f"sglang serve --model-path {model} --device cpu --dtype float32 --attention-backend torch_native "
    "--sampling-backend pytorch --max-total-tokens 16384 --max-running-requests 32 --mem-fraction-static 0.5",
}
VARIABLES = {
    "PATH": f"{BIN}:{os.environ['PATH']}",
    "PYTHONPATH": str(Path(__file__).with_name(f"{engine}_without_gpu")),
    "INFERPROF_PROMETHEUS": str(METRICS_PORT),
    "CUDA_VISIBLE_DEVICES": "",
    "DO_NOT_TRACK": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "OMP_NUM_THREADS": "1",
    "SGLANG_HOST_IP": "127.0.0.1",
    "SGLANG_USE_CPU_ENGINE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_TARGET_DEVICE": "cpu",
}


def send(method, path, body=None, port=PORT):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
    return connection.getresponse()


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


def wait_until_serving(server):
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            if send("GET", "/health").status == 200:
                return
        except OSError:
            pass
        time.sleep(0.5)
    raise RuntimeError("the server did not start")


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


words = [*shlex.split(COMMANDS[engine]), "--host", "127.0.0.1", "--port", str(PORT)]
command = [BIN / "inferprof", "run", "-o", folder, "--", *words]
with subprocess.Popen(command, env=os.environ | VARIABLES, stdout=sys.stderr) as server:
    try:
        wait_until_serving(server)
        print(json.dumps(use(server)))
    finally:
        server.terminate()
