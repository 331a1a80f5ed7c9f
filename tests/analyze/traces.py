"""Made-up traces with known answers. Times are microseconds."""

import json
import sqlite3
from contextlib import closing


class Trace:
    """In the form that PyTorch's profiler writes."""

    def __init__(self, **members):
        self.events, self.members = [], members

    def host(self, category, name, start, length, tid=1, **args):
        event = {"ph": "X", "cat": category, "name": name, "pid": 100, "tid": tid, "ts": start, "dur": length}
        self.events.append(event | {"args": args})
        return self

    def section(self, name, start, length, **options):
        return self.host("user_annotation", name, start, length, **options)

    def gpu(self, name, start, length, correlation=None, category="kernel", device=0, stream=7, **args):
        args |= {"device": device, "stream": stream, "correlation": correlation}
        event = {
            "ph": "X",
            "cat": category,
            "name": name,
            "pid": device,
            "tid": stream,
            "ts": start,
            "dur": length,
        }
        self.events.append(event | {"args": args})
        return self

    def kernel(self, name, start, length, launched=None, call="cudaLaunchKernel", tid=1, **options):
        """Launched by a call of 2 µs that returns at `launched`, by default just as the kernel starts."""
        correlation = len(self.events) + 1
        self.host(
            "cuda_runtime",
            call,
            (start if launched is None else launched) - 2,
            2,
            tid,
            correlation=correlation,
        )
        return self.gpu(name, start, length, correlation, **options)

    def text(self, **options):
        return json.dumps({"traceEvents": self.events, **self.members}, **options)

    def save(self, path="trace.json"):
        with open(path, "w") as file:
            file.write(self.text())
        return path


def serving(steps=10, prepare=3000, forward=7000, marker="ProfilerStep#{step}", **members):
    """A synchronous loop: prepare on the host, then one kernel."""
    trace, period = Trace(**members), prepare + forward
    for step in range(steps):
        start = 10 + step * period
        if marker:
            trace.section(marker.format(step=step), start, period)
        trace.section("_prepare_inputs", start, prepare - 2)
        trace.kernel("gemm", start + prepare, forward)
    return trace


def nsys(path, tables):
    """`tables` maps each name to its rows, as dicts."""
    with closing(sqlite3.connect(path)) as database, database:
        for table, rows in tables.items():
            columns = list(rows[0])
            database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            values = ", ".join(f":{column}" for column in columns)
            database.executemany(f"INSERT INTO {table} VALUES ({values})", rows)
    return path
