"""`python -m inferprof` is the `inferprof` command."""

import sys

from _inferprof_command import main

if __name__ == "__main__":
    sys.exit(main())
