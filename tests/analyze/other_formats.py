"""One small program, written in each profiler's format. Its GPU work is made up."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from traces import Trace, nsys


# Times are in microseconds. The host prepares for 590, and launches for 10, and the kernel runs for 400.
def make_steps(count):
    return [{"id": index + 1, "prepare": 1000 * index + 1000} for index in range(count)]


STEPS = make_steps(5)


def ns(step, offset):
    return (step["prepare"] + offset) * 1000


def rocprof_v1(steps=STEPS):
    def event(name, pid, tid, start, end, **args):
        times = {"ts": str(start // 1000), "dur": str((end - start) // 1000)}
        args |= {"BeginNs": str(start), "EndNs": str(end), "pid": "70", "tid": "71"}
        return {"ph": "X", "name": name, "pid": pid, "tid": tid, **times, "args": args}

    events = [{}]
    for step in steps:
        arrow = {"cat": "DataFlow", "id": step["id"], "name": "dep"}
        events += [
            event("prepare", 0, 71, ns(step, 0), ns(step, 590)),
            event("hipLaunchKernel", 2, 71, ns(step, 590), ns(step, 600)),
            event("hipGetLastError", 2, 71, ns(step, 600), ns(step, 601)),
            event("gemm [clone .kd]", 6, 0, ns(step, 600), ns(step, 1000), **{"dev-id": "0"}),
            event("<barrier packet>", 6, 0, ns(step, 0), ns(step, 600), **{"dev-id": "0"}),
            arrow | {"ph": "s", "pid": 2, "tid": 71, "ts": ns(step, 600) // 1000},
            arrow | {"ph": "t", "pid": 6, "tid": 0, "ts": ns(step, 600) // 1000},
        ]
    agent = {"Agent1.DeviceType": "GPU", "Agent1.Node": "0", "Agent1.MarketingName": "AMDInstinctMI210"}
    return json.dumps({"traceEvents": events, "otherData": agent}).encode()


def rocprofv3_json(steps=STEPS):
    def row(step, start, end, id_offset=0, **more):
        times = {"start_timestamp": ns(step, start), "end_timestamp": ns(step, end)}
        return {"thread_id": 71, "correlation_id": {"internal": step["id"] + id_offset}, **times, **more}

    dispatch = {"agent_id": {"handle": 12}, "queue_id": {"handle": 1}, "kernel_id": 3}
    process = {
        "metadata": {"pid": 70},
        "summary": [{"stddev": float("nan")}],
        "agents": [
            {"id": {"handle": 11}, "type": 1, "logical_node_type_id": 0, "product_name": "a CPU"},
            {
                "id": {"handle": 12},
                "type": 2,
                "logical_node_type_id": 0,
                "product_name": "AMD Instinct MI210",
            },
        ],
        "strings": {
            "buffer_records": [
                {"kind": "HIP_RUNTIME_API", "operations": ["hipFree", "hipLaunchKernel"]},
                {"kind": "MARKER_CORE_RANGE_API", "operations": ["roctxThreadRangeA"]},
            ],
            "marker_api": [{"key": step["id"] + 100, "value": "prepare"} for step in steps],
        },
        "kernel_symbols": [{"kernel_id": 3, "formatted_kernel_name": "gemm"}],
        "buffer_records": {
            "kernel_dispatch": [row(step, 600, 1000, dispatch_info=dispatch) for step in steps],
            "hip_api": [row(step, 590, 600, kind=0, operation=1) for step in steps],
            "marker_api": [row(step, 0, 590, id_offset=100, kind=1, operation=0) for step in steps],
        },
    }
    return json.dumps({"rocprofiler-sdk-tool": [process]}).encode()


def rocpd(steps=STEPS):
    def row(step, name, start, end, **more):
        times = {"start": ns(step, start), "end": ns(step, end)}
        return {"name": name, "pid": 70, "tid": 71, "stack_id": step["id"], **times, **more}

    marker = {"category": "MARKER_CORE_RANGE_API", "extdata": '{"message": "prepare"}'}
    call = {"category": "HIP_RUNTIME_API_EXT", "extdata": "{}"}
    tables = {
        "rocpd_info_agent": [{"type": "GPU", "type_index": 0, "product_name": "AMD Instinct MI210"}],
        "dispatches": [row(step, "gemm", 600, 1000, agent_type_index=0, queue_id=1) for step in steps],
        "regions": [row(step, "roctxThreadRangeA", 0, 590, **marker) for step in steps]
        + [row(step, "hipLaunchKernel", 590, 600, **call) for step in steps],
    }
    with closing(sqlite3.connect(nsys("made.db", tables))) as database:
        database.execute("CREATE VIEW kernels AS SELECT * FROM dispatches")
    return Path("made.db").read_bytes()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Encodes pairs of a field's number and its value as a protocol buffer."""
    encoded = bytearray()
    for number, value in fields:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        else:
            encoded += varint(number << 3 | 2) + varint(len(value)) + value
    return bytes(encoded)


def xplane(device=b"/device:GPU:0", steps=STEPS):
    def names(field, *texts):
        return [(field, message((1, id), (2, message((2, text))))) for id, text in enumerate(texts, 1)]

    def event(step, name_id, start, end, has_id=True):
        stats = [(4, message((1, 1), (3, step["id"])))] if has_id else []
        return (4, message((1, name_id), (2, ns(step, start) * 1000), (3, (end - start) * 10**6), *stats))

    # On NVIDIA's GPUs, a launch has the name of its kernel.
    calls = [event(step, 1, 590, 600) for step in steps] + [event(step, 2, 0, 590, False) for step in steps]
    thread = message((1, 71), (2, b"python"), *calls)
    stream = message((1, 13), (2, b"Stream #13(Compute)"), *[event(step, 1, 600, 1000) for step in steps])
    tables = [*names(4, b"gemm", b"prepare"), *names(5, b"correlation_id", b"gpu_device_name")]
    model = (6, message((1, 2), (5, b"AMD Instinct MI210")))
    planes = [
        message((2, device), (3, stream), model, *tables),
        message((2, b"/host:CPU"), (3, thread), *tables),
    ]
    return message(*[(1, plane) for plane in planes])


def mtia(steps=STEPS):
    trace = Trace(deviceProperties=[{"id": 0, "name": "AMD Instinct MI210"}])
    for step in steps:
        start = step["prepare"]
        trace.section("prepare", start, 590).host(
            "mtia_runtime", "runFunction", start + 590, 10, correlation=step["id"]
        )
        trace.gpu("gemm", start + 600, 400, step["id"], category="mtia_ccp_events")
        trace.gpu("event_wait", start, 600, category="mtia_ccp_events")
    return trace.text().encode()
