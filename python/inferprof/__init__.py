"""A profiler for ML inference that is cheap enough to leave on.

    with inferprof.section("decode"):
        ...

Nothing is recorded until `record()`, the variable INFERPROF_DIR or `inferprof run` turns the recorder on.
"""

from inferprof import _line_switch, _native, _recording, _surroundings, _torch_compile
from inferprof._decorator import profile
from inferprof._load import Profile, load
from inferprof._native import __version__, annotate, mark, metric, section, step
from inferprof._recording import Recording, record

__all__ = [
    "Profile",
    "Recording",
    "__version__",
    "annotate",
    "load",
    "mark",
    "metric",
    "profile",
    "record",
    "section",
    "step",
]

_native.set_surroundings(_surroundings)
_recording.join_from_environment()
_torch_compile.install()
_line_switch.start_if_asked()
