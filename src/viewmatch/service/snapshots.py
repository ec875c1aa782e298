"""The frames that go with events, in a folder that stays within its size."""

import re
import threading
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path

from PIL import Image

from viewmatch.media.picture import Picture
from viewmatch.media.transform import shrink
from viewmatch.service.config import SnapshotConfig
from viewmatch.service.outputs import Trouble

SIDE = 1280
_OURS = re.compile(r"viewmatch-\d{8}-\d{6}-\d{6}Z-[\w-]*\.jpg")
"""The names of snapshots. No other file is counted or deleted."""


class Snapshots:
    def __init__(self, config: SnapshotConfig) -> None:
        self._folder, self._room = config.folder, config.megabytes * 1e6
        self._lock, self._trouble = threading.Lock(), Trouble("snapshots")
        self._kept: deque[tuple[Path, int]] | None = None
        self._size = 0

    def save(self, camera: str, picture: Picture) -> str | None:
        """Write a snapshot, deleting the oldest ones to make room. Returns its path, or None if writing failed."""
        Image.fromarray(shrink(picture, SIDE).pixels).save(jpeg := BytesIO(), "JPEG", quality=85)
        name = re.sub(r"[^\w-]+", "_", camera)[:40]
        with self._lock:
            path = self._folder / f"viewmatch-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}Z-{name}.jpg"
            try:
                self._write(path, jpeg.getvalue())
            except OSError as error:
                with suppress(OSError):
                    path.unlink()
                self._trouble.report(f"events go without them ({error.strerror})")
                return None
            self._trouble.clear()
        return str(path)

    def _write(self, path: Path, content: bytes) -> None:
        if len(content) > self._room:
            raise OSError(0, "one is larger than the folder may be")
        self._folder.mkdir(parents=True, exist_ok=True)
        if self._kept is None:
            ours = sorted(old for old in self._folder.iterdir() if _OURS.fullmatch(old.name))
            self._kept = deque((old, old.stat().st_size) for old in ours)
            self._size = sum(size for _, size in self._kept)
        while self._size + len(content) > self._room:
            self._kept[0][0].unlink(missing_ok=True)
            self._size -= self._kept.popleft()[1]
        path.write_bytes(content)
        self._kept.append((path, len(content)))
        self._size += len(content)
