"""Keeping the C library from handing a query's memory back to the system, only to fault it in again for the next."""

import numpy as np


def keep_freed_memory() -> None:
    """Once a block this large has been freed, glibc keeps up to twice as much for reuse. See `man mallopt`.

    The block is never touched, so this costs nothing with any other allocator.
    """
    np.empty(31 * 2**20, np.uint8)
