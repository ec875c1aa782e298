"""Keeping BLAS from starting threads of its own while a gallery is at work."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import get_cached_controller


class _BlasLimit:
    """Limits BLAS to one thread. Our matrix products are so small that waking more costs more than it gains.

    Some libraries have one setting for the whole process. That one is put back by the last thread to leave.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._process_settings: list[tuple[Any, int]] = []

    @contextmanager
    def __call__(self) -> Iterator[None]:
        thread_settings: list[tuple[Any, int]] = []
        try:
            with self._lock:
                self._users += 1
                for library in get_cached_controller().lib_controllers:
                    if library.user_api == "blas" and (count := library.get_num_threads() or 1) > 1:
                        settings = thread_settings if _is_set_by_thread(library) else self._process_settings
                        settings.append((library, count))
                        _set_threads(library, 1)
            yield
        finally:
            with self._lock:
                self._users -= 1
                _restore(thread_settings)
                if not self._users:
                    _restore(self._process_settings)


def _is_set_by_thread(library: Any) -> bool:
    return library.internal_api == "mkl" or (library.internal_api == "openblas" and library.threading_layer == "openmp")


def _restore(settings: list[tuple[Any, int]]) -> None:
    while settings:
        _set_threads(*settings.pop())


def _set_threads(library: Any, count: int) -> None:
    library.set_num_threads(count)
    if library.internal_api == "openblas":
        # threadpoolctl would from now on ignore every other thread, the one that restores the setting included.
        library.clear_controlling_thread()


one_blas_thread = _BlasLimit()
