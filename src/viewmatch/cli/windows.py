"""Expansion of `~` and wildcards on Windows, where the shell leaves that to the program.

Click would expand every argument, including labels such as `5*` or `%OFF%`. Only paths should be expanded.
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
    """The files that match a pattern.

    The name of an existing file, such as `a[1].jpg`, is taken literally. A pattern without a match is returned as it
    is, so that the error message can name it.
    """
    if os.path.lexists(pattern):
        return [pattern]
    return sorted(glob.glob(pattern, recursive=True)) or [pattern]  # noqa: PTH207 (the pattern may be absolute)
