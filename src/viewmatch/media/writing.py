"""Writing a file of results."""

import os
from pathlib import Path

from viewmatch.errors import ViewmatchError


def write_file(path: str | os.PathLike[str], content: bytes, force: bool) -> None:
    """`write_whole`, with any failure as a message for the user."""
    try:
        write_whole(Path(path), content, force)
    except OSError as error:
        raise ViewmatchError(f"cannot write {path}: {error.strerror}") from error


def write_whole(path: Path, content: bytes, force: bool) -> None:
    """Write a new file, or leave none. An existing file is replaced only with `force`."""
    if force:
        path.unlink(missing_ok=True)  # Writing through a link would change the file that it leads to.
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()  # Half a file would stand in the way of the next run.
        raise
