"""What a shell does elsewhere, and on Windows leaves to the program.

Click would do it to every argument, labels such as `5*` or `%OFF%` included. Only paths need it.
"""

import glob
import os
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any


def is_windows() -> bool:
    return sys.platform == "win32"


def expanding_paths(command: Callable[..., None]) -> Callable[..., None]:
    """On Windows, a command gets `~` expanded in its paths, and wildcards in its sources too."""

    @wraps(command)
    def expanding(**arguments: Any) -> None:
        command(**{name: _expanded(name, value) for name, value in arguments.items()} if is_windows() else arguments)

    return expanding


def _expanded(name: str, value: Any) -> Any:
    if name == "sources" and value:
        return [match for source in value for match in _matches(_at_home(source))]
    if name == "stream":
        return _at_home(value)
    return Path(_at_home(str(value))) if isinstance(value, Path) else value


def _at_home(path: str) -> str:
    # `Path.expanduser` raises for a name such as ~draft.jpg, and would respell a URL.
    return path if os.path.lexists(path) else os.path.expanduser(path)  # noqa: PTH111


def _matches(pattern: str) -> list[str]:
    """A file such as `a[1].jpg` means itself, and a pattern that matches nothing is left for an error to name."""
    if os.path.lexists(pattern):
        return [pattern]
    return sorted(glob.glob(pattern, recursive=True)) or [pattern]  # noqa: PTH207 (the pattern may be absolute)
