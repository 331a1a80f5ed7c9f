"""The `inferprof` command.

It is native code, so it loads only the package's extension. The package and what that imports would
take a tenth of the time that a large trace does.
"""

import sys
from importlib.machinery import ExtensionFileLoader, PathFinder
from types import ModuleType

_NATIVE = "inferprof._native"


def _load_native() -> ModuleType:
    beside = __file__.removesuffix("_inferprof_command.py") + "inferprof"
    spec = PathFinder.find_spec(_NATIVE, [beside])
    if _NATIVE in sys.modules or spec is None or not isinstance(spec.loader, ExtensionFileLoader):
        return __import__(_NATIVE, fromlist=["main"])
    native = spec.loader.create_module(spec)
    spec.loader.exec_module(native)
    return native


def main() -> int:
    # `signal` only wraps this module in enumerations, which are slow to import.
    signal = __import__("_signal")
    # Ctrl-C must end the command, and the program that it runs must not inherit an ignored signal.
    # So we undo what the interpreter set up for itself.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    exit_code: int = _load_native().main(sys.argv[1:], sys.executable)
    return exit_code
