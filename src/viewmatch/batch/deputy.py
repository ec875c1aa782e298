"""A process that answers in a thread's place. Threads take turns at the Python between the kernels; processes do not.

`multiprocessing` would either fork a program that has threads and an open database, or import the user's script anew.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from viewmatch.errors import ViewmatchError
from viewmatch.gallery import Gallery

Result = TypeVar("Result")
Task = Callable[[Gallery], Result]
"""A question that can be pickled, may be asked twice, and is never answered with None."""


class Deputy:
    """Gets ready in the background. Until then, and after any fault, its thread does the work itself."""

    def __init__(self, gallery: Path, example: Task[Any]) -> None:
        # -P keeps the current folder off the module path. In a session of its own, it is spared the user's Ctrl-C.
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
        )
        self._gallery, self._is_ready = gallery.absolute(), False
        threading.Thread(target=self._exchange, args=[example], daemon=True).start()

    def ask(self, task: Task[Result]) -> Result | None:
        """None if the task failed. The thread will then meet the fault too, and report it properly."""
        return self._exchange(task) if self._is_ready else None

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()

    def _exchange(self, task: Task[Result]) -> Result | None:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((self._gallery, Path.cwd(), task), self._process.stdin)
            self._process.stdin.flush()
            answer: Result | None = pickle.load(self._process.stdout)
        except Exception:
            self._is_ready = False
            return None
        self._is_ready = True
        return answer


def _serve() -> None:
    """Ends with its input, so it never outlives the program that started it."""
    gallery, answers, sys.stdout = None, sys.stdout.buffer, sys.stderr
    with suppress(EOFError):
        while True:
            (path, folder, task), answer = pickle.load(sys.stdin.buffer), None
            os.chdir(folder)
            with suppress(ViewmatchError):
                gallery = Gallery(path, create=False) if gallery is None else gallery
                answer = task(gallery)
            pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
