"""Results go to standard output, and messages and progress to standard error. Control codes are escaped in both."""

import errno
import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from threading import Thread
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from viewmatch.cli import windows

messages = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)

_FITTING_ROWS = 1000
_FITTING_SECONDS = 1.0
_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _CONTROLS}
# Python holds the bytes of a file name that are not valid UTF-8 as these surrogates.
_ESCAPES |= {0xDC00 + byte: f"\\x{byte:02x}" for byte in range(0x80, 0x100)}


def printable(text: object) -> str:
    """The text as one line that is safe for a terminal: control codes and undecodable bytes are escaped."""
    return str(text).translate(_ESCAPES)


def print_line(line: str) -> None:
    """A line of results, flushed so that a pipe gets it at once."""
    try:
        print(line + "\n", end="", flush=True)  # One write, even where output is unbuffered.
    except OSError as error:
        if error.errno == errno.EINVAL and windows.is_windows():  # Windows reports a closed pipe as EINVAL.
            raise BrokenPipeError(errno.EPIPE, "the reader has gone") from error
        raise


def print_json(record: Mapping[str, Any]) -> None:
    """One line of ASCII JSON, with null for any number that is not finite.

    A byte of a file's name that is not valid UTF-8 is written as the escape of a lone surrogate, U+DC80 to U+DCFF,
    which Python turns back into the same name.
    """
    try:
        line = json.dumps(record, allow_nan=False)
    except ValueError:
        line = json.dumps(_finite(record))
    print_line(line)


def say(message: object) -> None:
    messages.print(printable(message))


def complain(message: object) -> None:
    messages.print(f"error: {printable(message)}", style="red")


def progress_bar() -> Progress:
    """A bar that shows on a terminal only, and goes away when its `with` block ends."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=messages,
        transient=True,
        disable=not messages.is_terminal,
        # Rich prints redirected lines above the bar, which is right only if they were meant for the terminal.
        redirect_stdout=sys.stdout is not None and sys.stdout.isatty(),
        refresh_per_second=4,
    )


@contextmanager
def progress_of(description: str, count: Callable[[], int]) -> Iterator[Callable[..., None]]:
    """Show a progress bar, and yield the function that advances it.

    The total is counted in another thread, so that the work can start at once.
    """
    with progress_bar() as progress:
        task = progress.add_task(description, total=None)
        if not progress.disable:
            Thread(target=lambda: progress.update(task, total=count()), daemon=True).start()
        yield partial(progress.advance, task)


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows as they arrive. The column widths fit the rows of the first second. Without rows, print nothing."""
    rows, first, deadline = iter(rows), [], None
    try:
        for row in rows:
            first.append(row)
            deadline = deadline or time.monotonic() + _FITTING_SECONDS
            if len(first) >= _FITTING_ROWS or time.monotonic() > deadline:
                break
    finally:  # What was answered before an error is still shown.
        widths = (max(cell_len(printable(cell)) for cell in column) for column in zip(titles, *first, strict=True))
        table = StreamedTable(dict(zip(titles, widths, strict=True)))
        for row in first:
            table.add_row(*row)
    for row in rows:
        table.add_row(*row)


class StreamedTable:
    """A table whose rows are printed as they come. A column keeps its width until a longer cell widens it."""

    def __init__(self, widths: Mapping[str, int]) -> None:
        self._header: list[str] | None = list(widths)
        self._widths = [max(len(title), width) for title, width in widths.items()]

    def add_row(self, *cells: object) -> None:
        texts = [printable(cell) for cell in cells]
        self._widths = [max(width, cell_len(text)) for width, text in zip(self._widths, texts, strict=True)]
        if self._header:
            self._print(self._header)
            self._header = None
        self._print(texts)

    def _print(self, texts: list[str]) -> None:
        padded = (text + " " * (width - cell_len(text)) for text, width in zip(texts, self._widths, strict=True))
        print_line("  ".join(padded).rstrip())


def pose_text(pose: Mapping[str, float] | None) -> str:
    """A pose as `--pose` takes it."""
    return " ".join(f"{axis}={round(value, 2):z.12g}" for axis, value in (pose or {}).items())


def box_text(box: Sequence[float]) -> str:
    """A box in whole pixels, written as `--box` takes it."""
    return ",".join(str(round(number)) for number in box)


def extent_text(extent: Sequence[float]) -> str:
    return " x ".join(f"{float(f'{side:.4g}'):g}" for side in extent) + " mm"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
