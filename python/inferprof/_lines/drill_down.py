"""Samples stacks from a thread of its own, to learn which functions the heavy lines really call.

Samples only choose the functions. Their times come from the probes that they are then given.
"""

from __future__ import annotations

import atexit
import os
import sys
import time
from _thread import allocate_lock, get_ident, start_new_thread
from collections import Counter
from types import CodeType

from inferprof import _native
from inferprof._lines.binding import Binder, guarded
from inferprof._lines.call_tree import Node
from inferprof._lines.instrument import Wanted, note, refuse
from inferprof._lines.source import is_function
from inferprof._lines.thread_samples import Stack, ThreadSamples

MAX_FOLLOWED = 100
SAMPLE_SECONDS = 0.001
LONGEST_PAUSE_SECONDS = 0.02
FIRST_WINDOW_SECONDS, LARGEST_WINDOW_SECONDS = 0.02, 0.32
# Only after this long do threads that all use little count as waiting, and not as starved by other processes.
QUIET_SECONDS = 0.3
# With the usual 5 ms, samples would land only where the program lets go of the GIL by itself.
SWITCH_SECONDS = 0.00005

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_PLUMBING = tuple(
    f"-packages{os.sep}{name}{os.sep}"
    for name in ("torch", "numpy", "triton", "numba", "anyio", "pluggy", "_pytest")
)
_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_WAITS = tuple(
    _STANDARD_LIBRARY + name
    for name in (
        "threading",
        "selectors",
        "queue",
        "socket",
        "subprocess",
        "multiprocessing",
        "concurrent",
        "asyncio",
    )
)


def _is_passed_through(code: CodeType) -> bool:
    """Lines that the user cannot change say less than the line that calls them."""
    file = code.co_filename
    if file.startswith(_STANDARD_LIBRARY) and "-packages" not in file:
        return True
    return (
        not is_function(code)
        or file.startswith(("<", _OWN_FOLDER))
        or any(part in file for part in _PLUMBING)
    )


def _is_importing_library(stack: Stack) -> bool:
    """The program's own modules may do their work as they are imported."""
    files = [code.co_filename for code, _ in stack]
    last = max(
        (index for index, file in enumerate(files) if file.startswith("<frozen importlib")), default=None
    )
    if last is None:
        return False
    # A finder, such as the one that leads imports to a worktree, is no part of the program.
    if last + 1 == len(files) or stack[last + 1][0].co_name == "find_spec":
        return True
    imported = files[last + 1]
    return imported.startswith((_STANDARD_LIBRARY, _OWN_FOLDER, "<")) or "-packages" in imported


class DrillDown:
    def __init__(self, binder: Binder, threshold: float, finds_starts: bool) -> None:
        self._binder, self._threshold, self._finds_starts = binder, threshold, finds_starts
        self._twins = binder.instruments.twins
        self._followed = self._threads = 0
        self._samples = ThreadSamples()
        self._script: CodeType | None = None
        self._seconds_in_script = self._seconds = 0.0
        self._noted: dict[object, float] = {}
        self._missed: Counter[int] = Counter()
        self._running, self._stopped = allocate_lock(), False
        self._usual_interval: float | None = None

    def start(self) -> None:
        atexit.register(self._finish)
        os.register_at_fork(after_in_child=self._start_in_child)
        start_new_thread(self._run, ())

    def _start_in_child(self) -> None:
        self._restore_interval()
        self._samples, self._missed, self._running = ThreadSamples(), Counter(), allocate_lock()
        start_new_thread(self._run, ())

    def _finish(self) -> None:
        self._stopped = True
        if self._running.acquire(timeout=3):
            if self._followed and self._may_be_starved():
                self._samples = ThreadSamples()  # of threads that idled while the program ended
            guarded(self._decide)()
            if self._script and self._seconds_in_script > self._threshold * self._seconds:
                refuse(self._script, "most of its work is outside any function; move that into one")

    def _restore_interval(self) -> None:
        usual, self._usual_interval = self._usual_interval, None
        if usual is not None and sys.getswitchinterval() < 1.1 * SWITCH_SECONDS:
            sys.setswitchinterval(usual)

    @guarded
    def _run(self) -> None:
        window, pause = FIRST_WINDOW_SECONDS, 0.0
        last = decided = time.perf_counter()
        with self._running:
            while not self._stopped:
                if pause:
                    time.sleep(pause)
                self._usual_interval = sys.getswitchinterval()
                sys.setswitchinterval(SWITCH_SECONDS)
                # Uneven, so as not to beat in time with the program's loop.
                time.sleep(SAMPLE_SECONDS * (0.5 + time.perf_counter_ns() % 997 / 997))
                stacks = _native.stacks(sys._current_frames, get_ident())
                self._restore_interval()
                self._threads = len(stacks)
                last, seconds = (now := time.perf_counter()), now - last
                for thread, cpu_seconds, stack in stacks:
                    if kept := self._from_start(stack):
                        self._samples.add(thread, kept, seconds, cpu_seconds)
                if not self._samples:
                    decided = now
                elif now - decided >= window * (1 + pause / SAMPLE_SECONDS):
                    if now - decided < QUIET_SECONDS and self._may_be_starved():
                        continue
                    is_settled = not self._decide()
                    if is_settled and window >= LARGEST_WINDOW_SECONDS:
                        pause = min(LONGEST_PAUSE_SECONDS, pause + SAMPLE_SECONDS)
                    window = min(2 * window, LARGEST_WINDOW_SECONDS) if is_settled else window
                    last = decided = time.perf_counter()

    def _may_be_starved(self) -> bool:
        return self._finds_starts and self._threads > 1 and not self._samples.has_busy_thread()

    def _from_start(self, stack: Stack) -> Stack:
        """From the outermost starting point on; empty if the sample says nothing."""
        if _is_importing_library(stack):
            return []
        if self._finds_starts:
            return [] if not stack or stack[-1][0].co_filename.startswith(_WAITS) else stack
        for index, (code, line) in enumerate(stack):
            twin = self._twins.get(id(code))
            if twin is None or twin.wanted.followed:
                continue
            if not twin.wanted.focus or any(first <= line <= last for first, last in twin.wanted.focus):
                return stack[index:]
        return []

    def _original(self, code: CodeType) -> CodeType:
        twin = self._twins.get(id(code))
        return code if twin is None else twin.wanted.code

    def _decide(self) -> bool:
        """Returns whether anything new is followed."""
        samples, tree = self._samples.take(leaves_out_idle=self._finds_starts), Node()
        for stack, seconds in samples:
            if own := [(self._original(code), line) for code, line in stack if self._is_own(code)]:
                tree.add(own, seconds)
        chosen = {id(node.code): node.code for node in tree.worth_following(self._threshold, tree.seconds)}
        new = [code for code in chosen.values() if code and not self._binder.instruments.knows(code)]
        wishes = [
            Wanted(code, followed=True, joins_late=True) for code in new[: MAX_FOLLOWED - self._followed]
        ]
        self._followed += len(wishes)
        with self._binder.lock:
            self._binder.instruments.replace_in_use(self._binder.instruments.add(wishes))
        self._note_what_probes_miss(samples)
        return bool(wishes)

    def _is_own(self, code: CodeType) -> bool:
        return id(code) in self._twins or not _is_passed_through(code)

    def _note_what_probes_miss(self, samples: list[tuple[Stack, float]]) -> None:
        """Time in calls that began without probes, and the functions in which a line's own time ends."""
        landings: Counter[tuple[int, int, str, str]] = Counter()
        for stack, seconds in samples:
            probed = [(self._twins[id(code)], code, line) for code, line in stack if id(code) in self._twins]
            self._seconds += seconds
            if not probed:
                if stack[0][0].co_name == "<module>" and not any(self._is_own(code) for code, _ in stack):
                    self._script, self._seconds_in_script = stack[0][0], self._seconds_in_script + seconds
                continue
            (twin, code, line), innermost = probed[-1], stack[-1][0]
            if code is not twin.code:
                self._missed[twin.cell] += int(seconds * 1e9)
            elif innermost is not code and not innermost.co_filename.startswith(_OWN_FOLDER):
                name = getattr(innermost, "co_qualname", innermost.co_name)
                landings[twin.cell, line, name, innermost.co_filename] += 1
        for cell, nanoseconds in self._missed.items():
            if self._is_news(cell, nanoseconds):
                note(missed={"cell": cell, "ns": nanoseconds})
        for (cell, line, name, file), count in landings.most_common():
            if count >= 2 and not name.endswith(">") and self._is_news((cell, line), 1):
                note(lands={"cell": cell, "line": line, "name": name, "file": file})

    def _is_news(self, key: object, amount: float) -> bool:
        is_news = amount > 1.25 * self._noted.get(key, 0)
        if is_news:
            self._noted[key] = amount
        return is_news
