"""Changes to the gallery, made in turn on one thread, and kept undoable for a while where a client asks for that."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.exceptions import HTTPException

from viewmatch.gallery.editor import Editor, Seen
from viewmatch.gallery.undo import Undo

Result = TypeVar("Result")

UNDO_SECONDS = 300.0
"""For a client that vanishes. The page gives up each key when its notice closes."""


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
        undo = self._hold(key) if key else None

        def edit() -> Result:
            with self._editor.editing(seen if seen.stamps else None, undo):
                return work()

        result = await asyncio.wrap_future(self._writer.submit(edit))
        if key in self._undos:
            self._hold(key)
        return result

    async def undo(self, key: str) -> int:
        if (undo := self.drop(key)) is None:
            raise HTTPException(404, "this can no longer be undone")
        return await asyncio.wrap_future(self._writer.submit(self._editor.undo, undo))

    def drop(self, key: str) -> Undo | None:
        if key not in self._undos:
            return None
        undo, expiry = self._undos.pop(key)
        expiry.cancel()
        return undo

    def _hold(self, key: str) -> Undo:
        undo = self.drop(key) or Undo()
        self._undos[key] = undo, asyncio.get_running_loop().call_later(self._undo_seconds, self.drop, key)
        return undo
