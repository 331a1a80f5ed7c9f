"""Starts an unmodified server without a GPU. Its caller belongs in a network namespace of its own."""

import http.client
import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

BIN = Path(sys.executable).parent
PORT = 8100
START_SECONDS = 900

COMMANDS = {
    "transformers": "transformers serve {model} --device cpu --continuous-batching --cb-num-blocks 256 "
    "--cb-block-size 32 --cb-max-batch-tokens 512",
    "vllm": "vllm serve {model} --tensor-parallel-size 2 --dtype float32 --enforce-eager "
    "--worker-cls vllm_standin.Worker --kv-cache-memory-bytes 100000000 --max-num-batched-tokens 16384 "
    """--max-num-seqs 32 --compilation-config '{"custom_ops": ["none"]}'""",
    "sglang": "sglang serve --model-path {model} --device cpu --dtype float32 --attention-backend torch_native "
    "--sampling-backend pytorch --max-total-tokens 16384 --max-running-requests 32 --mem-fraction-static 0.5",
}
VARIABLES = {
    "PATH": f"{BIN}:{os.environ['PATH']}",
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


def environment(engine):
    return os.environ | VARIABLES | {"PYTHONPATH": str(Path(__file__).with_name(f"{engine}_without_gpu"))}


def arguments(engine, model):
    words = shlex.split(COMMANDS[engine].replace("{model}", shlex.quote(model)))
    return [*words, "--host", "127.0.0.1", "--port", str(PORT)]


@contextmanager
def serving(command, variables):
    with subprocess.Popen(command, env=variables, stdout=sys.stderr) as server:
        try:
            wait_until_serving(server)
            yield server
        finally:
            server.terminate()
