"""Changes to the gallery, made in turn on one thread, and kept undoable for a while where a client asks for that."""

import asyncio
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.exceptions import HTTPException

from viewmatch.gallery.editor import Editor, Seen
from viewmatch.gallery.undo import MOST_BYTES, Undo, UndoConflict

Result = TypeVar("Result")

UNDO_SECONDS = 300.0
"""How long after its last use an undo key stays valid."""


class Edits:
    def __init__(self, editor: Editor, undo_seconds: float = UNDO_SECONDS) -> None:
        self._editor = editor
        self._undo_seconds = undo_seconds
        self._undos: dict[str, tuple[Undo, asyncio.TimerHandle]] = {}
        # SQLite takes one writer at a time, and one that waits for its turn must not hold up the questions.
        self._writer = ThreadPoolExecutor(1, "write")

    def close(self) -> None:
        self._writer.shutdown(cancel_futures=True)

    async def change(self, work: Callable[[], Result], seen: Seen, key: str | None) -> Result:
        """Changes with the same `key` are undone together."""
        started = time.monotonic()
        undo = self._keep(key, self.drop(key) or Undo()) if key else None

        def edit() -> Result:
            with self._editor.editing(seen if seen.stamps else None, undo):
                return work()

        try:
            return await asyncio.wrap_future(self._writer.submit(edit))
        finally:
            # Restart the key's timer, even if it ran out during the change. A key that the client dropped stays gone.
            if key and undo and (key in self._undos or time.monotonic() - started >= self._undo_seconds):
                self._keep(key, undo)
                self._make_room()

    async def undo(self, key: str) -> int:
        """Undo, after all earlier changes are done. If that fails temporarily, as on a lock, the key stays valid."""
        if key not in self._undos:
            raise HTTPException(404, "this can no longer be undone")
        try:
            views = await asyncio.wrap_future(self._writer.submit(self._editor.undo, self._undos[key][0]))
        except UndoConflict:
            self.drop(key)
            raise
        self.drop(key)
        return views

    def held(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if key in self._undos]

    def drop(self, key: str) -> Undo | None:
        if key not in self._undos:
            return None
        undo, expiry = self._undos.pop(key)
        expiry.cancel()
        return undo

    def _keep(self, key: str, undo: Undo) -> Undo:
        self.drop(key)
        self._undos[key] = undo, asyncio.get_running_loop().call_later(self._undo_seconds, self.drop, key)
        return undo

    def _make_room(self) -> None:
        """Drop the keys that have been idle longest, until the rest fit the memory limit."""
        while len(self._undos) > 1 and sum(undo.size for undo, _ in self._undos.values()) > MOST_BYTES:
            self.drop(next(iter(self._undos)))
