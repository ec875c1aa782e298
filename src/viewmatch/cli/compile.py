"""`viewmatch compile`, and the progress bar that any command shows while it waits for the compiler."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from rich.progress import Progress

from viewmatch.cli.output import print_line, progress_bar


def compile_() -> None:
    """Compile everything for this processor now, on all cores, so that no later run waits for it.

    The result serves only the same model of processor. Where an image is built on one and run on another, set
    NUMBA_CPU_NAME and NUMBA_CPU_FEATURES alike in both.

    Examples:
      viewmatch compile
    """
    from viewmatch.compiling.parallel import compile_in_workers
    from viewmatch.compiling.plan import read_plan
    from viewmatch.demo.rehearsal import STEPS

    compile_in_workers(read_plan())
    # This compiles whatever the workers have left, and shows that the code runs.
    with progress_bar() as progress:
        for step in progress.track(STEPS, description="Checking"):
            step()
    print_line("Everything is compiled.")


@contextmanager
def showing_compilation() -> Iterator[None]:
    log, bar = logging.getLogger("viewmatch.compiling.progress"), _Bar()
    log.setLevel(logging.INFO)
    log.addHandler(bar)
    try:
        yield
    finally:
        log.removeHandler(bar)
        bar.stop()


class _Bar(logging.Handler):
    """Draws the records of the compiler's progress, whose arguments are the kernels that are done and their total."""

    _progress: Progress | None = None

    def emit(self, record: logging.LogRecord) -> None:
        done, total = cast(tuple[int, int], record.args)
        if self._progress is None:
            self._progress = progress_bar()
            self._progress.add_task("Compiling kernels", total=total)
            self._progress.start()
        self._progress.update(self._progress.task_ids[0], completed=done, refresh=True)
        if done == total:
            self.stop()

    def stop(self) -> None:
        if self._progress:
            self._progress.stop()
            self._progress = None
