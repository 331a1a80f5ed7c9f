"""Notes which files a command runs, reads and writes, which tells `optimize` what judges a change.

It is run by `sitecustomize.py`, and only while the untouched code is tested and first measured.
"""

import json
import os
import sys
from types import FrameType
from typing import Any

_NOTES = os.path.join(os.path.dirname(__file__), "file_uses.jsonl")
_SYSTEM_FOLDERS = ("/dev/", "/etc/", "/proc/", "/run/", "/sys/", "/usr/lib", "/usr/share/")
_NOT_THE_USERS = (*_SYSTEM_FOLDERS, os.path.dirname(os.__file__), os.path.dirname(__file__))
_noted: set[tuple[str, str, str]] = set()


def _is_users(path: str) -> bool:
    return not path.startswith(("<", *_NOT_THE_USERS)) and "-packages/" not in path


def _user_of(frame: FrameType | None) -> str:
    """Returns the file of the nearest code that is not a library's."""
    while frame is not None and not _is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return os.path.realpath(frame.f_code.co_filename) if frame else ""


def _note(kind: str, name: str, user: str = "") -> None:
    if (kind, name, user) not in _noted:
        _noted.add((kind, name, user))
        with open(_NOTES, "a") as notes:
            notes.write(json.dumps({"kind": kind, "name": name, "user": user}) + "\n")


def _note_file(kind: str, path: object, frame: FrameType | None) -> None:
    if isinstance(path, (str, bytes, os.PathLike)) and _is_users(name := os.fsdecode(path)):
        _note(kind, os.path.realpath(name), _user_of(frame))


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    try:
        if event == "import":
            _note("imported", arguments[0].partition(".")[0])
        elif event == "exec":
            _note_file("ran", getattr(arguments[0], "co_filename", None), sys._getframe().f_back)
        elif event == "open":
            kind = "wrote" if arguments[2] & (os.O_WRONLY | os.O_RDWR) else "read"
            _note_file(kind, arguments[0], sys._getframe().f_back)
    except Exception:
        # An error in an audit hook would be raised in the program, which must run as it does without us.
        return


for _module in list(sys.modules):
    _note("imported", _module.partition(".")[0])
sys.addaudithook(_hook)
