"""What the native recorder asks Python about. It looks only at modules that the program has loaded itself.

An exception from here reaches the program, so that an interrupt is not swallowed.
"""

import functools
import sys
from _thread import get_ident
from typing import Any

from inferprof._gpu_trace import begin_mirror, end_mirror, recording_began, recording_ends, step_ended  # noqa: F401


@functools.cache
def warn_once(message: str) -> None:
    print(f"inferprof: warning: {message}", file=sys.stderr)


def lane_names() -> tuple[str, str]:
    """The names of the calling thread and asyncio task; empty where there is none."""
    # `threading.current_thread()` would register a native thread as a dummy, for good.
    thread = getattr(sys.modules.get("threading"), "_active", {}).get(get_ident())
    asyncio = sys.modules.get("asyncio")
    task = None
    if asyncio is not None and hasattr(asyncio, "current_task") and (loop := asyncio._get_running_loop()):
        task = asyncio.current_task(loop)
    return str(getattr(thread, "name", "")), str(task.get_name()) if hasattr(
        task, "get_name"
    ) and task else ""


def current_stream() -> int:
    """The address of torch's current stream, or else 0 for the default one."""
    if getattr(sys.modules.get("torch.cuda"), "_initialized", False):
        native = sys.modules["torch._C"]
        try:
            return int(native._cuda_getCurrentRawStream(native._cuda_getDevice()))
        except (AttributeError, RuntimeError):
            pass  # the driver will say what is wrong with the device
    return 0


def plain_value(value: Any) -> object:
    """A number or text that stands for an argument. One that cannot be printed must not fail the program."""
    try:
        if not hasattr(value, "shape"):
            return str(value)
        if type(value).__module__ == "numpy" and not value.shape:
            return value.item()
        # Printing a tensor would wait for the GPU.
        return f"{type(value).__name__}[{', '.join(map(str, value.shape))}]"
    except Exception:
        return f"<{type(value).__name__}>"


def plain_number(value: Any) -> float | None:
    try:
        return float(value)
    except Exception:
        return None


def process_facts() -> list[tuple[str, str]]:
    torch = sys.modules.get("torch")
    version = getattr(torch, "version", None)
    facts = {
        "python_version": sys.version.split()[0],
        "python_executable": sys.executable,
        "torch_version": getattr(version, "__version__", None),
        "cuda_version": getattr(version, "cuda", None),
        "rocm_version": getattr(version, "hip", None),
        "gpu_names": _gpu_names(),
    }
    return [(key, str(value)) for key, value in facts.items() if value]


def _gpu_names() -> str | None:
    """Only once the program has initialised CUDA: doing so here would break a later fork."""
    cuda = sys.modules.get("torch.cuda")
    try:
        if cuda is not None and cuda.is_initialized():
            return ", ".join(cuda.get_device_name(device) for device in range(cuda.device_count()))
    except (AttributeError, AssertionError, RuntimeError, TypeError):
        pass  # torch is still being imported, or the device has failed
    return None
