"""What `evaluate` returns."""

import os

from viewmatch.evaluation.metrics import Metrics


class Evaluation(Metrics):
    """The figures of an evaluation, which can also be written as a page."""

    def write_report(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """One HTML page that needs no other file and no network. Only `force` overwrites a file."""
        from viewmatch.evaluation.report import write_report  # Matplotlib is slow to import.

        write_report(self, path, force)
