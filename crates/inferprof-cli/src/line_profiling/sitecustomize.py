"""Put on PYTHONPATH by `inferprof run --lines`, so that a program is profiled without an edit."""

import importlib
import importlib.util
import os
import sys

_folder = os.path.dirname(__file__)
sys.path[:] = [entry for entry in sys.path if entry != _folder]
if importlib.util.find_spec("inferprof") is None:
    print(f"inferprof: warning: not installed in {sys.executable}, so its lines are not timed", file=sys.stderr)
else:
    importlib.import_module("inferprof")

# The one that this file hides.
_own = sys.modules.pop(__name__)
if importlib.util.find_spec(__name__) is None:
    sys.modules[__name__] = _own
else:
    importlib.import_module(__name__)
