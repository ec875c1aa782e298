"""Bringing an index up to date with the files on the disk."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import tee
from pathlib import Path
from typing import Any, Literal, NamedTuple

from viewmatch.archive.stills import Described, FileSection, describe_parts
from viewmatch.archive.store import IndexFile, SourceFile, Still, Version
from viewmatch.batch.ordering import run_ahead
from viewmatch.batch.sources import SourcePath, count_answers, items_of
from viewmatch.batch.threads import local_threads
from viewmatch.media.items import Failure, Item
from viewmatch.media.reading import describe_failure

EVERY = 1.0
PHOTOS_PER_TASK, FRAMES_PER_TASK = 16, 1500

IndexOutcome = Literal["added", "renewed", "unchanged", "dropped", "failed"]


class Indexed(NamedTuple):
    """The result of indexing one file. A truncated video counts as `failed`, but its `pictures` are kept."""

    source: str
    outcome: IndexOutcome
    pictures: int = 0
    """The number of pictures described in this run: 1 for a photo, or the frames that were kept."""
    error: str | None = None

    def to_json(self) -> dict[str, Any]:
        record = {"source": self.source, "outcome": self.outcome, "pictures": self.pictures}
        return record if self.error is None else record | {"error": self.error}


class _IndexingTask(NamedTuple):
    """One unit of work: a few photos, or a section of a video. `settled` are earlier files that need no work."""

    settled: list[Indexed]
    files: list[SourceFile]
    parts: list[FileSection]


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
    # A deleted source whose files have just been dropped is not an error.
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


def _commit(
    index: IndexFile, finished: list[tuple[SourceFile, Described]], known: dict[str, SourceFile]
) -> list[Indexed]:
    """Store the finished files. An outdated version is removed even if the new one could not be read."""
    if any(described.stills or file.path in known for file, described in finished):
        with index.writing() as transaction:
            for file, (stills, error) in finished:
                # No file has this size, so the next run tries again.
                transaction.put(file._replace(version=file.version._replace(size=-1)) if error else file, stills)
    return [
        Indexed(file.name, "failed" if error else "renewed" if file.path in known else "added", len(stills), error)
        for file, (stills, error) in finished
    ]


def _tasks(
    items: Iterable[Item | Failure], known: dict[str, SourceFile], every: float | None
) -> Iterator[_IndexingTask]:
    task, seen = _IndexingTask([], [], []), set()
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
            file = SourceFile(
                path, item.name, Version(status.st_size, status.st_mtime_ns, interval), str(status.st_dev)
            )
            if old and old.version == file.version:
                task.settled.append(Indexed(item.name, "unchanged"))
            elif item.is_video:
                yield task
                task, cuts = _IndexingTask([], [], []), range(FRAMES_PER_TASK, count_answers(item), FRAMES_PER_TASK)
                for start, stop in zip([0, *cuts], [*cuts, None], strict=True):
                    yield _IndexingTask([], [file], [FileSection(Path(path), interval, start, stop)])
            else:
                task.files.append(file)
                task.parts.append(FileSection(Path(path)))
        if len(task.parts) == PHOTOS_PER_TASK or len(task.settled) == 1000:
            yield task
            task = _IndexingTask([], [], [])
    yield task


_TaskRunner = Callable[[Iterable[list[FileSection]]], Generator[list[Described], None, None]]


def _runner(jobs: int | None, scheduler: str | None) -> _TaskRunner:
    if threads := local_threads(jobs, scheduler):
        return lambda tasks: _on_threads(tasks, threads)
    from viewmatch.batch.cluster import DIED, map_on_cluster

    assert scheduler is not None
    return lambda tasks: map_on_cluster(
        describe_parts, tasks, scheduler, lambda parts: [Described([], DIED)] * len(parts)
    )


def _on_threads(tasks: Iterable[list[FileSection]], jobs: int) -> Generator[list[Described], None, None]:
    threads = ThreadPoolExecutor(jobs, thread_name_prefix="viewmatch")
    try:
        for future in run_ahead((threads.submit(describe_parts, parts) for parts in tasks), lambda: jobs):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # One may be compiling, which Ctrl-C must not wait for.


def _absolute(path: SourcePath) -> str:
    """An absolute path in which links to folders are resolved. A link to a file remains a file of its own."""
    whole = Path(path).absolute()
    with suppress(OSError, ValueError):
        return os.path.realpath(whole) if whole.is_dir() else str(Path(os.path.realpath(whole.parent), whole.name))
    return str(whole)


def _holds(root: Path, files: Iterable[SourceFile]) -> bool:
    return any(Path(file.path).is_relative_to(root) for file in files)


def _is_gone(file: SourceFile, roots: Sequence[Path]) -> bool:
    """Whether the file was deleted, as opposed to lying on a drive that is not mounted.

    An unmounted drive leaves either no folder, or an empty folder on another device.
    """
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
