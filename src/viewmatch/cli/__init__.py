"""The command line: a thin face on the Python API."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Without `arguments`, this is the program itself."""
    try:
        from viewmatch.cli.app import run  # Here, so that Ctrl-C during the imports leaves no traceback either.

        status = run(arguments)
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED and arguments is None:
        # Every file is closed by now. A usual exit would wait for any thread that is still compiling.
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)
    return status
