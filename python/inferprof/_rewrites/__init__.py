"""The built-in rewrites of `inferprof optimize`. `ast` says whether one applies; LibCST makes the edit."""

from __future__ import annotations

from inferprof._rewrites import loops, reuse
from inferprof._rewrites.editor import Editor
from inferprof._rewrites.scope import Refusal, Scope

__all__ = ["Refusal", "rewrite"]

_REWRITES = {
    "hoist": reuse.hoist,
    "tolist": reuse.one_tolist,
    "set": reuse.set_for_membership,
    "comprehension": loops.comprehension,
    "one_pass": loops.unwrap_one_pass,
}


def rewrite(name: str, source: bytes, first_line: int, last_line: int) -> bytes:
    """Raises Refusal with the precondition that fails, or with no text where there is no such pattern."""
    editor = Editor(source)
    _REWRITES[name](Scope(source, first_line, last_line), editor)
    result = editor.result()
    compile(result, "<rewritten>", "exec", dont_inherit=True)
    return result
