"""The user's token, which stays the same from one start of the server to the next."""

import os
import re
import secrets
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

PRINTABLE = re.compile(r"[!-~]+")
"""A token travels in a header."""


def new_token() -> str:
    return secrets.token_urlsafe(24)


def kept_token(file: Path) -> str:
    """The token in the file. One that is missing or garbled, or that other users could read, is made anew."""
    if token := _read(file):
        return token
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(dir=file.parent)  # Only its owner can read it.
    try:
        with os.fdopen(handle, "w") as opened:
            print(token := new_token(), file=opened)
        try:
            os.link(draft, file)  # Of two servers that start at once, the second takes the token of the first.
        except OSError:
            if theirs := _read(file):
                return theirs
            Path(draft).replace(file)
        return token
    finally:
        Path(draft).unlink(missing_ok=True)


def _read(file: Path) -> str | None:
    with suppress(FileNotFoundError), file.open(encoding="ascii", errors="replace") as opened:
        status, token = os.fstat(opened.fileno()), opened.read(1000).strip()
        # Windows has no such bits, and keeps other users out of the whole folder.
        is_private = sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o077)
        if is_private and PRINTABLE.fullmatch(token):
            return token
    return None
