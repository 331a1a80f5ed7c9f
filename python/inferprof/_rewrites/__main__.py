"""Rewrites a file in place: REWRITE FILE FIRST_LINE LAST_LINE. With no arguments it does nothing."""

import json
import sys
from pathlib import Path

from inferprof._rewrites import Refusal, rewrite

if sys.argv[1:]:
    name, file, first, last = sys.argv[1:]
    try:
        Path(file).write_bytes(rewrite(name, Path(file).read_bytes(), int(first), int(last)))
        print(json.dumps({"refusal": None}))
    except Refusal as refusal:
        print(json.dumps({"refusal": str(refusal)}))
