"""The middleware under load: uvicorn on loopback, and a client that costs less than the server."""

import asyncio
import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness import BIN, WORKLOADS, Result, output

BODY = {"inputs": {"prompt": "The GPU waits for the host. " * 40}, "enable_profiling": False}
SOAK_SECONDS = 300


@dataclass
class Server:
    port: int
    pid: int

    def resident_mib(self) -> float:
        return (
            int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
        )


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def serving(scratch: Path, **variables: str) -> Iterator[Server]:
    output(BIN / "uv", "pip", "install", "--quiet", "--python", BIN / "python", "--group", "server")
    port = free_port()
    command = [
        str(BIN / "uvicorn"),
        "service:app",
        f"--app-dir={WORKLOADS}",
        f"--port={port}",
        "--log-level=error",
    ]
    with subprocess.Popen(command, env=os.environ | variables, cwd=scratch) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield Server(port, process.pid)
        finally:
            process.terminate()


async def converse(server: Server, path: str, count: int, asks: bool) -> bytes:
    """Sends the request `count` times over one connection, and returns the last answer."""
    body = json.dumps(BODY | {"enable_profiling": asks})
    headers = f"Host: bench\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    request = f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n{body}"
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    for _ in range(count):
        writer.write(request.encode())
        head = await reader.readuntil(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(head)
        answer = await reader.readexactly(int(head.split(b"content-length: ")[1].split()[0]))
    writer.close()
    return answer


def burst(server: Server, paths: list[str], count: int, asks: bool = False) -> list[bytes]:
    async def all_at_once() -> list[bytes]:
        return await asyncio.gather(*(converse(server, path, count, asks) for path in paths))

    return asyncio.run(all_at_once())


def requests_per_second(server: Server) -> float:
    started = time.perf_counter()
    burst(server, ["/count"] * 4, 25)
    return 100 / (time.perf_counter() - started)


def throughput(scratch: Path) -> Iterator[Result]:
    # Two processes of one program differ by a few percent, so one process switches the middleware in and out.
    for state, allowed in [("profiling not allowed", "0"), ("allowed, nobody asks", "1")]:
        with serving(scratch, INFERPROF_REQUESTS=allowed) as server:
            rounds = []
            for number in range(400):
                rates = {}
                for side in sorted(["bare", "wrapped"], reverse=number % 2 == 1):
                    burst(server, [f"/use/{side}"], 1)
                    rates[side] = requests_per_second(server)
                rounds.append(rates)
        ratio, bare = (
            median(rates["wrapped"] / rates["bare"] for rates in rounds),
            median(rates["bare"] for rates in rounds),
        )
        yield Result(f"throughput, {state} / bare", ratio, ">=", 0.97, f"bare {bare:.0f}/s")

    with serving(scratch, INFERPROF_REQUESTS="1") as server:
        answers = map(json.loads, burst(server, [f"/meet/{number}" for number in range(200)], 1, asks=True))
        found = [[event["name"] for event in answer["profiler_trace"]] for answer in answers]
    exact = sum(
        names == ["request", f"{number}", f"{number} in thread"] for number, names in enumerate(found)
    )
    yield Result("of 200 concurrent requests, with just their spans", exact, ">=", 200)


def soak(scratch: Path) -> Iterator[Result]:
    variables = {
        "INFERPROF_REQUESTS": "1",
        "INFERPROF_DIR": "profiling",
        "INFERPROF_MAX_SIZE": "5MB",
        "TMPDIR": str(scratch),
    }
    with ExitStack() as stack:
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        variables["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        server = stack.enter_context(serving(scratch, **variables, INFERPROF_PROMETHEUS=str(free_port())))
        started, sizes = time.monotonic(), []
        while time.monotonic() < started + SOAK_SECONDS:
            for asks in (False, True):
                burst(server, ["/pooled"] * 8, 25, asks)
            sizes.append(server.resident_mib())
    fifth = len(sizes) // 5
    early, late = median(sizes[fifth : 2 * fifth]), median(sizes[-fifth:])
    detail = f"{early:.1f} to {late:.1f} MiB, {400 * len(sizes):,} requests"
    yield Result("soak: MiB gained from the 2nd minute to the 5th", late - early, "<=", 1, detail)
    logs = [path for path in (scratch / "profiling").iterdir() if path.suffix != ".buffers"]
    yield Result(
        "soak: MB on disk under a cap of 5", sum(path.stat().st_size for path in logs) / 1e6, "<=", 5
    )
