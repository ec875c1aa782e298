"""Writing a file of results."""

import os
from pathlib import Path

from viewmatch.errors import ViewmatchError


def write_file(path: str | os.PathLike[str], content: bytes, force: bool) -> None:
    """Only `force` replaces a file."""
    try:
        if force:
            Path(path).unlink(missing_ok=True)  # Writing through a link would change the file that it leads to.
        with Path(path).open("xb") as file:
            file.write(content)
    except OSError as error:
        raise ViewmatchError(f"cannot write {path}: {error.strerror}") from error
