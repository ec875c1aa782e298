"""A process that answers in a thread's place. Threads take turns at the Python between the kernels; processes do not.

`multiprocessing` would either fork a program that has threads and an open database, or import the user's script anew.
"""

import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from viewmatch.batch.questions import Question, Reply, reply
from viewmatch.gallery import Gallery
from viewmatch.media.sources import Item


class Deputy:
    """Gets ready in the background. Until then, and after any fault, its thread does the work itself."""

    def __init__(self, gallery: Path, question: Question, example: Item) -> None:
        # -P keeps the current folder off the module path. In a session of its own, it is spared the user's Ctrl-C.
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
        )
        self._job, self._is_ready = (gallery.absolute(), question), False
        threading.Thread(target=self._exchange, args=[example], daemon=True).start()

    def ask(self, item: Item) -> Reply | None:
        return self._exchange(item) if self._is_ready else None

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()

    def _exchange(self, item: Item) -> Reply | None:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((*self._job, item._replace(path=item.path.absolute())), self._process.stdin)
            self._process.stdin.flush()
            answer: Reply = pickle.load(self._process.stdout)
        except Exception:  # If the fault is the gallery's, the thread will meet it too, and report it properly.
            self._is_ready = False
            return None
        self._is_ready = True
        return answer._replace(item=item)


def _serve() -> None:
    """Ends with its input, so it never outlives the program that started it."""
    gallery, answers, sys.stdout = None, sys.stdout.buffer, sys.stderr
    with suppress(EOFError):
        while True:
            path, question, item = pickle.load(sys.stdin.buffer)
            gallery = Gallery(path, create=False) if gallery is None else gallery
            pickle.dump(reply(gallery, question, item, None), answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
