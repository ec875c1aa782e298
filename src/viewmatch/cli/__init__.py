"""The command line, which is a thin layer over the Python API."""

import os
from collections.abc import Sequence

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Without `arguments`, it reads `sys.argv`."""
    try:
        from viewmatch.cli.app import run  # Here, so that Ctrl-C during the imports leaves no traceback either.

        status = run(arguments)
    except KeyboardInterrupt:
        status = INTERRUPTED
    if arguments is None:
        _leave_early(status)
    return status


def _leave_early(status: int) -> None:
    """End the process at once in the cases where Python's usual exit would fail or hang. All files are closed."""
    try:
        print(end="", flush=True)
    except OSError:  # The disk is full, which has been said; Python would try once more, and say it again.
        os._exit(status or 1)
    if status == INTERRUPTED:  # Python would wait for any thread that is still compiling.
        os._exit(status)
