"""The command line: a thin face on the Python API."""

from viewmatch.cli.app import main

__all__ = ["main"]
