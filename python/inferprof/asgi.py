"""Profiles the requests that ask for it, if the server allows that. For any ASGI app."""

from __future__ import annotations

import asyncio
import hmac
import json
import os
import re
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from inferprof import _native
from inferprof._capture import Event, Trace, capture
from inferprof._surroundings import warn_once

__all__ = ["ProfilingMiddleware"]

_Message = MutableMapping[str, Any]
_Receive = Callable[[], Awaitable[_Message]]
_Send = Callable[[_Message], Awaitable[None]]

# A larger body is not held back to be searched or added to.
_MAX_BODY_BYTES = 32 << 20
_TIMINGS = 20
_ASKS = re.compile(rb'"enable_profiling"\s*:\s*true')


class ProfilingMiddleware:
    """A request asks with `"enable_profiling": true` in its JSON body or the header `X-Inferprof-Profile: 1`.

    The arguments default to INFERPROF_REQUESTS (off), INFERPROF_REQUESTS_TOKEN and INFERPROF_REQUESTS_DIR.
    With a token, a request must also carry it in `X-Inferprof-Token`.
    """

    def __init__(
        self,
        app: Callable[[Any, Any, Any], Awaitable[None]],
        *,
        enabled: bool | None = None,
        token: str | None = None,
        folder: str | os.PathLike[str] | None = None,
        max_traces: int = 100,
    ) -> None:
        self.app = app
        self._enabled = (
            _native.flag(["INFERPROF_REQUESTS", "ENABLE_WORKFLOWS_PROFILING"]) if enabled is None else enabled
        )
        self._token = (token or os.environ.get("INFERPROF_REQUESTS_TOKEN", "")).encode()
        self._folder = Path(folder or os.environ.get("INFERPROF_REQUESTS_DIR") or "request_traces").absolute()
        self._max_traces = max_traces

    async def __call__(self, scope: _Message, receive: _Receive, send: _Send) -> None:
        if self._enabled and scope["type"] == "http":
            headers = dict(scope["headers"])
            if not self._token or hmac.compare_digest(headers.get(b"x-inferprof-token", b""), self._token):
                asks = headers.get(b"x-inferprof-profile", b"0").lower() not in (
                    b"",
                    b"0",
                    b"false",
                    b"no",
                    b"off",
                )
                if not asks and b"json" in headers.get(b"content-type", b"").lower():
                    asks, receive = await _read_body(receive)
                if asks:
                    return await self._profile(scope, receive, send)
        elif scope["type"] == "lifespan":
            send = _flushing_at_shutdown(send)
        await self.app(scope, receive, send)

    async def _profile(self, scope: _Message, receive: _Receive, send: _Send) -> None:
        with capture() as trace:
            response = _Response(trace, send)
            trace._begin(("request", "request", 0))
            trace._annotate(({"method": scope["method"], "path": scope["path"]},))
            try:
                await self.app(scope, receive, response.send)
            except BaseException as error:
                trace._mark(("request_error", {"error": type(error).__name__}))
                response.needs_saving = True
                raise
            finally:
                if response.needs_saving:
                    saving = asyncio.get_running_loop().run_in_executor(
                        None, self._save, response.name, trace.chrome_events()
                    )
                    await asyncio.shield(saving)

    def _save(self, name: str, events: list[Event]) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            (draft := self._folder / f".{name}").write_text(json.dumps(events))
            draft.replace(self._folder / name)
            for old in sorted(self._folder.glob("request_[0-9]*_*.json"), reverse=True)[self._max_traces :]:
                old.unlink(missing_ok=True)
        except OSError as error:
            warn_once(f"cannot save request traces in {self._folder}: {error.strerror}")


def _flushing_at_shutdown(send: _Send) -> _Send:
    """After SIGTERM, uvicorn shuts the app down and then dies of the signal, so that atexit never runs."""

    async def flushing(message: _Message) -> None:
        if message["type"].startswith("lifespan.shutdown"):
            _native.flush_telemetry()
        await send(message)

    return flushing


async def _read_body(receive: _Receive) -> tuple[bool, _Receive]:
    """Whether the body asks for profiling, and a `receive` that gives the app the same messages."""
    messages = deque([message := await receive()])
    size = len(body := message.get("body", b""))
    if message.get("more_body"):
        while message.get("more_body") and size <= _MAX_BODY_BYTES:
            messages.append(message := await receive())
            size += len(message.get("body", b""))
        body = b"".join(each.get("body", b"") for each in messages)

    async def replay() -> _Message:
        return messages.popleft() if messages else await receive()

    return _ASKS.search(body) is not None and (_object_in(body) or {}).get("enable_profiling") is True, replay


def _object_in(body: bytes) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(body), dict):
            return parsed
    return None


def _server_timing(events: list[Event]) -> bytes:
    totals: Counter[str] = Counter()
    for event in events:
        totals[event["name"]] += event.get("dur", 0)

    def entry(name: str, microseconds: float) -> str:
        token = re.sub(r"[^\w.-]", "_", name[:60], flags=re.ASCII) or "_"
        description = "" if token == name else f';desc="{quote(name[:60], errors="replace")}"'
        return f"{token}{description};dur={microseconds / 1000:.3f}"

    return ", ".join(entry(name, total) for name, total in totals.most_common(_TIMINGS) if total).encode()


class _Response:
    """Holds a JSON response back until it is whole, and lets any other through as it comes."""

    def __init__(self, trace: Trace, send: _Send) -> None:
        self.name = f"request_{time.time_ns()}_{os.getpid()}.json"
        self.needs_saving = False
        self._trace, self._send, self._request_row = trace, send, trace._row()
        self._start: _Message | None = None
        self._body = bytearray()

    async def send(self, message: _Message) -> None:
        if message["type"] == "http.response.start":
            headers = {name.lower(): value for name, value in message.get("headers", [])}
            length = headers.get(b"content-length", b"")
            is_json = (
                headers.get(b"content-type", b"").partition(b";")[0].strip().endswith((b"/json", b"+json"))
            )
            if message["status"] >= 400:
                self.needs_saving = True
                # The app may answer from another task.
                failure = self._trace._event("I", "request_error", args={"status": message["status"]})
                self._trace._add(failure | {"tid": self._request_row})
            if (
                is_json
                and b"content-encoding" not in headers
                and (not length or (length.isdigit() and int(length) <= _MAX_BODY_BYTES))
            ):
                self._start, self._is_sized = message, bool(length)
            else:
                await self._begin(message, None)
        elif self._start is None:
            await self._send(message)
        else:
            is_body, has_more = message["type"] == "http.response.body", message.get("more_body", False)
            self._body += message.get("body", b"")
            if is_body and has_more and self._is_sized:
                return
            start, self._start = self._start, None
            body = self._with_trace(bytes(self._body)) if is_body and not has_more else None
            await self._begin(start, body)
            await self._send({**message, "body": body or bytes(self._body)} if is_body else message)

    def _with_trace(self, body: bytes) -> bytes | None:
        if (result := _object_in(body)) is None or not body.rstrip().endswith(b"}"):
            return None
        events = self._trace.chrome_events()
        if "profiler_trace" in result:
            own = result["profiler_trace"] if isinstance(result["profiler_trace"], list) else []
            known = {json.dumps(event, sort_keys=True) for event in events}
            events += [event for event in own if json.dumps(event, sort_keys=True) not in known]
            return json.dumps(result | {"profiler_trace": events}).encode()
        # The app's own bytes stay as they are.
        return (
            body.rstrip()[:-1]
            + (b"," if result else b"")
            + b'"profiler_trace":'
            + json.dumps(events).encode()
            + b"}"
        )

    async def _begin(self, start: _Message, body: bytes | None) -> None:
        headers = [*start.get("headers", []), (b"server-timing", _server_timing(self._trace.chrome_events()))]
        if body is None:
            self.needs_saving = True
        else:
            headers = [
                header
                for header in headers
                if header[0].lower() not in (b"content-length", b"etag", b"cache-control")
            ]
            headers += [(b"content-length", str(len(body)).encode()), (b"cache-control", b"no-store")]
        if self.needs_saving:
            headers.append((b"x-inferprof-trace", self.name.encode()))
        await self._send({**start, "headers": headers})
