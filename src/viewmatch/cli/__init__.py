"""The command line: a thin face on the Python API."""

import os
from collections.abc import Sequence

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Without `arguments`, this is the program itself."""
    try:
        from viewmatch.cli.app import run  # Here, so that Ctrl-C during the imports leaves no traceback either.

        status = run(arguments)
    except KeyboardInterrupt:
        status = INTERRUPTED
    if arguments is None:
        _leave_early(status)
    return status


def _leave_early(status: int) -> None:
    """End the process where Python's usual exit would go badly. Every file is closed by now."""
    try:
        print(end="", flush=True)
    except OSError:  # The disk is full, which has been said; Python would try once more, and say it again.
        os._exit(status or 1)
    if status == INTERRUPTED:  # Python would wait for any thread that is still compiling.
        os._exit(status)
