"""Keeping the allocator and the garbage collector from doing needless work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def keep_freed_memory() -> None:
    """Keep the C library from handing a query's memory back to the system, only to fault it in again for the next.

    Once a block this large has been freed, glibc keeps up to twice as much for reuse. See `man mallopt`.
    The block is never touched, so this costs nothing with any other allocator.
    """
    np.empty(31 * 2**20, np.uint8)


@contextmanager
def without_collecting() -> Iterator[None]:
    """Pause the collector of cycles during work that makes very many objects, which it would scan again and again."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()
