"""Checks on the files that a command is going to write."""

from collections.abc import Iterable
from pathlib import Path

from viewmatch.errors import UsageError, ViewmatchError


def check_output(path: Path, what: str, suffixes: tuple[str, ...], force: bool, inputs: Iterable[str | Path]) -> None:
    """Refuse an unusable output path now, before the work that may take minutes."""
    if path.suffix.lower() not in suffixes:  # A typing mistake must not overwrite a gallery or a manifest.
        raise UsageError(f"the {what}'s name must end in {suffixes[0]}, unlike {path}")
    if not path.parent.is_dir():
        raise ViewmatchError(f"cannot write {path}: there is no folder {path.parent}")
    if any(is_same_file(path, other) for other in inputs):
        raise UsageError(f"{path} is being read, and cannot be the {what} too")
    if path.exists() and not force:
        raise ViewmatchError(f"{path} exists; --force overwrites it")


def is_same_file(first: Path, second: str | Path) -> bool:
    try:
        return first.samefile(second)
    except (OSError, ValueError):
        return False
