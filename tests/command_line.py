"""Running the command line from a test."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from viewmatch.cli import main

PROGRAM = [sys.executable, "-m", "viewmatch"]
DEADLINE = 900
"""Seconds: enough to compile every kernel on a busy machine."""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line, parse_constant=_refuse) for line in self.out.splitlines()]

    @property
    def messages(self):
        """The lines of standard error, but for the one that depends on what ran before."""
        return [line for line in self.err.splitlines() if not line.startswith("Compiling")]


def viewmatch(*arguments):
    """Run a command in this process."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())


def run(*command, **options):
    """Run any program in a process of its own."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=DEADLINE, **options)
    return Outcome(done.returncode, done.stdout, done.stderr)


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")
