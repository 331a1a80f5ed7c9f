"""Plants a slowdown in real code: a wrapped function spins for a share of the time that it took."""

import functools
import time
from typing import Any


def slow_down(owner: Any, name: str, share: float) -> None:
    function = getattr(owner, name)

    @functools.wraps(function)
    def slowed(*args: Any, **kwargs: Any) -> Any:
        began = time.perf_counter()
        result = function(*args, **kwargs)
        until = began + (time.perf_counter() - began) * (1 + share)
        while time.perf_counter() < until:
            pass
        return result

    setattr(owner, name, slowed)
