"""The `inferprof` command."""

import signal
import sys

from inferprof import _native


def main() -> int:
    # The command is native code, so undo what the interpreter set up for itself: Ctrl-C must end it, and
    # the program that it runs must not inherit an ignored signal.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    return _native.main(sys.argv[1:], sys.executable)


if __name__ == "__main__":
    sys.exit(main())
