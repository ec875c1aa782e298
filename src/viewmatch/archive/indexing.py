"""Bringing an index up to date with the files that it is about."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import tee
from pathlib import Path
from typing import Any, Literal, NamedTuple

from viewmatch.archive.stills import Described, Part, describe_parts
from viewmatch.archive.store import File, IndexFile, Still, Version
from viewmatch.batch.ordering import run_ahead
from viewmatch.batch.sources import SourcePath, count_answers, items_of
from viewmatch.batch.threads import MAX_JOBS
from viewmatch.cores import usable_cores
from viewmatch.errors import UsageError, ViewmatchError
from viewmatch.media.items import Failure, Item
from viewmatch.media.reading import describe_failure

EVERY = 1.0
PHOTOS_PER_TASK, FRAMES_PER_TASK = 16, 1500

Outcome = Literal["added", "renewed", "unchanged", "dropped", "failed"]


class Indexed(NamedTuple):
    """What came of one file. A video that is cut short has `failed`, but its `pictures` are kept."""

    source: str
    outcome: Outcome
    pictures: int = 0
    """How many were described now: a photo, or the frames that were kept."""
    error: str | None = None

    def to_json(self) -> dict[str, Any]:
        record = {"source": self.source, "outcome": self.outcome, "pictures": self.pictures}
        return record if self.error is None else record | {"error": self.error}


class _Task(NamedTuple):
    """A few photos, or a stretch of a video; after the files before them that need no work."""

    settled: list[Indexed]
    files: list[File]
    parts: list[Part]


def update(
    index: IndexFile, sources: Sequence[SourcePath], every: float | None, jobs: int | None, scheduler: str | None
) -> Generator[Indexed, None, None]:
    run, known = _runner(jobs, scheduler), {}
    if index.exists():
        index.check_if_small()
        with index.reading() as transaction:
            known = {file.path: file for file in transaction.files()}
    roots = [Path(_absolute(source)) for source in sources if os.fspath(source)]
    gone = [file for file in known.values() if _is_gone(file, roots)]
    # A source that was deleted has been dealt with, and is no fault.
    emptied = {root for root in roots if not os.path.lexists(root) and _holds(root, gone)}
    items = items_of(source for source in sources if Path(_absolute(source)) not in emptied)
    if gone:
        with index.writing() as transaction:
            for file in gone:
                transaction.remove(file.path)
        yield from (Indexed(file.name, "dropped") for file in gone)

    ahead, behind = tee(_tasks(items, known, every))
    stills: list[Still] = []
    error = None
    with closing(run(task.parts for task in ahead)) as results:
        for task, described in zip(behind, results, strict=True):
            yield from task.settled
            finished = []
            for file, part, result in zip(task.files, task.parts, described, strict=True):
                stills, error = stills + result.stills, error or result.error
                if part.stop is None:
                    finished.append((file, Described(stills, error)))
                    stills, error = [], None
            yield from _commit(index, finished, known)
    if index.exists():
        index.erase_traces()


def _commit(index: IndexFile, finished: list[tuple[File, Described]], known: dict[str, File]) -> list[Indexed]:
    """What was kept of an earlier version goes even if the new one cannot be read, since it is no longer true."""
    if any(described.stills or file.path in known for file, described in finished):
        with index.writing() as transaction:
            for file, (stills, error) in finished:
                # No file has this size, so the next run tries again.
                transaction.put(file._replace(version=file.version._replace(size=-1)) if error else file, stills)
    return [
        Indexed(file.name, "failed" if error else "renewed" if file.path in known else "added", len(stills), error)
        for file, (stills, error) in finished
    ]


def _tasks(items: Iterable[Item | Failure], known: dict[str, File], every: float | None) -> Iterator[_Task]:
    task, seen = _Task([], [], []), set()
    for item in items:
        if isinstance(item, Failure):
            task.settled.append(Indexed(item.name, "failed", error=item.message))
        elif (path := _absolute(item.path)) not in seen:
            seen.add(path)
            old = known.get(path)
            try:
                status = item.path.stat()
            except OSError as error:
                task.settled.append(Indexed(item.name, "failed", error=describe_failure(error)))
                continue
            interval = (every or (old and old.version.every) or EVERY) if item.is_video else None
            file = File(path, item.name, Version(status.st_size, status.st_mtime_ns, interval), str(status.st_dev))
            if old and old.version == file.version:
                task.settled.append(Indexed(item.name, "unchanged"))
            elif item.is_video:
                yield task
                task, cuts = _Task([], [], []), range(FRAMES_PER_TASK, count_answers(item), FRAMES_PER_TASK)
                for start, stop in zip([0, *cuts], [*cuts, None], strict=True):
                    yield _Task([], [file], [Part(Path(path), interval, start, stop)])
            else:
                task.files.append(file)
                task.parts.append(Part(Path(path)))
        if len(task.parts) == PHOTOS_PER_TASK or len(task.settled) == 1000:
            yield task
            task = _Task([], [], [])
    yield task


_Runner = Callable[[Iterable[list[Part]]], Generator[list[Described], None, None]]


def _runner(jobs: int | None, scheduler: str | None) -> _Runner:
    if scheduler is None:
        if jobs is not None and not 1 <= jobs <= MAX_JOBS:
            raise UsageError(f"jobs must be from 1 to {MAX_JOBS}, not {jobs}")
        return lambda tasks: _on_threads(tasks, jobs or usable_cores())
    if jobs is not None:
        raise UsageError("--jobs is for this machine; with --scheduler, each worker has its own number of threads")
    try:
        from viewmatch.batch.cluster import DIED, map_on_cluster
    except ImportError as error:
        raise ViewmatchError("--scheduler needs Dask, the extra `cluster`: pip install 'dask[distributed]'") from error
    return lambda tasks: map_on_cluster(
        describe_parts, tasks, scheduler, lambda parts: [Described([], DIED)] * len(parts)
    )


def _on_threads(tasks: Iterable[list[Part]], jobs: int) -> Generator[list[Described], None, None]:
    threads = ThreadPoolExecutor(jobs, thread_name_prefix="viewmatch")
    try:
        for future in run_ahead((threads.submit(describe_parts, parts) for parts in tasks), lambda: jobs):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # One may be compiling, which Ctrl-C must not wait for.


def _absolute(path: SourcePath) -> str:
    """The same for every way to a folder. A link to a file stays a file of its own."""
    whole = Path(path).absolute()
    with suppress(OSError, ValueError):
        return os.path.realpath(whole) if whole.is_dir() else str(Path(os.path.realpath(whole.parent), whole.name))
    return str(whole)


def _holds(root: Path, files: Iterable[File]) -> bool:
    return any(Path(file.path).is_relative_to(root) for file in files)


def _is_gone(file: File, roots: Sequence[Path]) -> bool:
    """Whether it was deleted. A drive that is not plugged in leaves no folder, or an empty one on another device."""
    path = Path(file.path)
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        with suppress(OSError, StopIteration):
            left = next(folder for folder in path.parents if folder.is_dir())
            is_same_drive = str(left.stat().st_dev) == file.device
            if left == path.parent or any(map(left.is_relative_to, roots)):
                return is_same_drive or any(left.iterdir())
            return is_same_drive and any(map(path.is_relative_to, roots))
    except OSError:
        pass
    return False
