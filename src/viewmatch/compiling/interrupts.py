"""Holding Ctrl-C back at the moments when Numba or LLVM would lose it, or crash on it."""

import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def holding_interrupts(when: Callable[[FrameType | None], bool] = lambda frame: True) -> Iterator[None]:
    """A Ctrl-C that arrives in a frame for which `when` is true takes effect only at the end of the block."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    waiting = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        if when(frame):
            waiting.append(number)
        else:
            usual(number, frame)

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if waiting:
            usual(signal.SIGINT, None)


def is_inside_llvm(frame: FrameType | None) -> bool:
    """LLVM calls back into Python, which would print an interrupt there and carry on."""
    modules = (each.f_globals.get("__name__", "") for each, _ in traceback.walk_stack(frame))
    return any(module.startswith("llvmlite.binding") for module in modules)
