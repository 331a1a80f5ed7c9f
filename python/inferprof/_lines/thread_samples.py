"""One window's samples by thread, and which of those threads work."""

from __future__ import annotations

from types import CodeType

Stack = list[tuple[CodeType, int]]

# Of a core. Beside a busy thread, one that uses less is a heartbeat or a listener.
IDLE_SHARE, BUSY_SHARE = 0.03, 0.2
# Of CPU time, which a thread may use just to start or to wake. In a short window that would look like work.
WAKING_SECONDS = 0.003


class ThreadSamples:
    def __init__(self) -> None:
        # By thread: each stack, the seconds that it stands for, and the thread's CPU seconds.
        self._samples: dict[int, list[tuple[Stack, float, float]]] = {}
        self._have_worked: set[int] = set()

    def __bool__(self) -> bool:
        return bool(self._samples)

    def add(self, thread: int, stack: Stack, seconds: float, cpu_seconds: float) -> None:
        self._samples.setdefault(thread, []).append((stack, seconds, cpu_seconds))

    def has_busy_thread(self) -> bool:
        return max(self._loads().values(), default=0) >= BUSY_SHARE

    def take(self, leaves_out_idle: bool) -> list[tuple[Stack, float]]:
        """Ends the window. Returns each stack with its seconds."""
        threads = self._working() if leaves_out_idle and self.has_busy_thread() else set(self._samples)
        samples, self._samples = self._samples, {}
        return [(stack, seconds) for thread in threads for stack, seconds, _ in samples[thread]]

    def _working(self) -> set[int]:
        """One burst, such as a garbage collection, does not make an idle thread a worker."""
        loads = self._loads()
        active = {thread for thread, load in loads.items() if load >= IDLE_SHARE}
        working = (active & self._have_worked) or {max(loads, key=loads.__getitem__)}
        self._have_worked |= active
        return working

    def _loads(self) -> dict[int, float]:
        return {
            thread: max(0, own[-1][2] - own[0][2] - WAKING_SECONDS) / sum(seconds for _, seconds, _ in own)
            for thread, own in self._samples.items()
        }
