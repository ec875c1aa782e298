"""Answers from a Dask cluster. Workers read the sources themselves, so they need them under the same paths.

Each worker gets one copy of the gallery, as it was when the job began, and deletes it at the end. Drawings are sent
back to the client, which writes them.

- If a worker dies, its tasks run again elsewhere. If all die, the job waits for new ones.
- If one task crashes its workers repeatedly, its pictures or the rest of its video get an error, and the job goes on.
- A scheduler that cannot be reached, or is lost, is an error after Dask's `distributed.comm.timeouts.connect`. The
  answers until then are good.
"""

import asyncio
import logging
import sqlite3
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar, cast

from distributed import Client, Future, KilledWorker, Security, Worker, WorkerPlugin, get_worker
from distributed.comm import get_address_host_port
from distributed.utils import silence_logging_cmgr

from viewmatch.batch.ordering import run_ahead
from viewmatch.batch.questions import Question, Reply, failed, frames_of, reply
from viewmatch.batch.sources import count_answers
from viewmatch.errors import GalleryError, UsageError, ViewmatchError
from viewmatch.gallery import Gallery
from viewmatch.gallery.database import PATIENCE
from viewmatch.gallery.files import uri
from viewmatch.media.sources import Failure, Item

Given = TypeVar("Given")
Result = TypeVar("Result")

DIED = "every worker that took on this source died"
VERSION = version("viewmatch")
# A task should outlast its trip through the scheduler many times over, and be cheap to repeat when a worker dies.
PICTURES_PER_TASK = 16
FRAMES_PER_TASK = 250
WORKER_PATIENCE = 60
"""Seconds to wait for the first worker. Once the job runs, it waits for lost ones to be replaced."""
MAX_GALLERY_BYTES = 2_000_000_000
"""Dask's messages hold no single string of bytes above 2 GiB."""


class ClusterTask(NamedTuple):
    """A few pictures, or one range of frames of one video."""

    items: list[Item | Failure]
    start: int = 0
    stop: int | None = None


class GalleryCopy(WorkerPlugin):
    """Opens a copy of the gallery on each worker. As a plugin, it also reaches those that join or restart later."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def setup(self, worker: Worker) -> None:
        self._folder = TemporaryDirectory(dir=worker.local_directory)
        path = Path(self._folder.name, "copy.gallery")
        path.write_bytes(self.content)
        self.content = b""
        self.gallery = Gallery(path, create=False)

    async def teardown(self, worker: Worker) -> None:
        await asyncio.to_thread(self.gallery.close)  # It may have to wait for a task, which must not stall the worker.
        self._folder.cleanup()


def ask_cluster(
    gallery: Gallery, question: Question, items: Iterable[Item | Failure], address: str
) -> Generator[Reply, None, None]:
    if gallery.path.stat().st_size > MAX_GALLERY_BYTES:
        raise GalleryError(f"{gallery.path} is too large for a cluster; the limit is {MAX_GALLERY_BYTES / 1e9:g} GB")
    plugin = f"viewmatch-gallery-{uuid.uuid4().hex}"
    with _joined(address) as client:
        try:
            client.register_plugin(GalleryCopy(_snapshot(gallery)), name=plugin)
            yield from _replies(_started(client, partial(_work, plugin, question), _tasks(items)))
        finally:
            if client.status == "running":
                with suppress(Exception):  # An error here would hide the one that ended the job.
                    client.unregister_worker_plugin(plugin)


def map_on_cluster(
    work: Callable[[Given], Result], tasks: Iterable[Given], address: str, lost: Callable[[Given], Result]
) -> Generator[Result, None, None]:
    """Yield `work(task)` for each task, in order, or `lost(task)` for one that made its workers crash repeatedly."""
    with _joined(address) as client:
        for task, future in _started(client, work, tasks):
            try:
                result = future.result()
            except KilledWorker:
                result = lost(task)
            yield result


@contextmanager
def _joined(address: str) -> Iterator[Client]:
    # Dask logs a traceback for each fault that is raised here as one line.
    with silence_logging_cmgr(logging.CRITICAL), _connect(address) as client:
        try:
            _check_members(client)
            yield client
        except (OSError, CancelledError) as error:
            raise ViewmatchError(f"the Dask scheduler at {address} was lost") from error


def _started(client: Client, work: Callable[[Given], object], tasks: Iterable[Given]) -> Iterator[tuple[Given, Future]]:
    started = ((task, client.submit(partial(work, task), key=f"viewmatch-{uuid.uuid4().hex}")) for task in tasks)
    return run_ahead(started, lambda: max(1, sum(client.nthreads().values())))


def _connect(address: str) -> Client:
    """Timeouts and TLS certificates come from Dask's own configuration."""
    try:
        get_address_host_port(address)
    except (ValueError, NotImplementedError) as error:
        raise UsageError(f"{address!r} is not a Dask address, such as tcp://127.0.0.1:8786") from error
    try:
        security = Security()
        if address.startswith("tls://") and security.get_connection_args("client")["ssl_context"] is None:
            raise ViewmatchError(f"{address} needs certificates: set distributed.comm.tls in Dask's configuration")
    except (OSError, ValueError) as error:
        raise ViewmatchError(f"the certificates in Dask's configuration cannot be used: {error}") from error
    try:
        return Client(address, security=security, set_as_default=False)
    except (OSError, RuntimeError) as error:
        raise ViewmatchError(f"cannot reach a Dask scheduler at {address}: {error.__cause__ or error}") from error


def _check_members(client: Client) -> None:
    try:
        client.wait_for_workers(1, WORKER_PATIENCE)
    except TimeoutError as error:
        raise ViewmatchError("the Dask scheduler has no workers; start some with `dask worker`") from error
    try:
        versions = {client.run_on_scheduler(version, "viewmatch"), *client.run(version, "viewmatch").values()}
    except ImportError:
        versions = set()
    if versions != {VERSION}:
        raise ViewmatchError(f"the Dask scheduler and every worker need viewmatch {VERSION} installed")


def _snapshot(gallery: Gallery) -> bytes:
    """A consistent copy of the gallery. Copying the file would not give one while another process teaches."""
    with closing(sqlite3.connect(uri(gallery.path.resolve(), "mode=ro"), timeout=PATIENCE, uri=True)) as database:
        return database.serialize()


def _tasks(items: Iterable[Item | Failure]) -> Iterator[ClusterTask]:
    # A worker has another current folder.
    anchored = (item._replace(path=item.path.absolute()) if isinstance(item, Item) else item for item in items)
    for is_video, run in groupby(anchored, lambda item: isinstance(item, Item) and item.is_video):
        if is_video:
            for video in run:
                yield from _stretches(video)
        else:
            while pictures := list(islice(run, PICTURES_PER_TASK)):
                yield ClusterTask(pictures)


def _stretches(video: Item | Failure) -> Iterator[ClusterTask]:
    cuts = range(FRAMES_PER_TASK, count_answers(video), FRAMES_PER_TASK)
    # The last stretch has no end, in case the file holds more frames than it says.
    for start, stop in zip([0, *cuts], [*cuts, None], strict=True):
        yield ClusterTask([video], start, stop)


def _work(plugin: str, question: Question, task: ClusterTask) -> list[Reply]:
    gallery = cast(GalleryCopy, get_worker().plugins[plugin]).gallery
    return [
        reply(gallery, question, item, frame) for item in task.items for frame in frames_of(item, task.start, task.stop)
    ]


def _replies(started: Iterable[tuple[ClusterTask, Future]]) -> Iterator[Reply]:
    broken = False
    for task, future in started:
        if broken and task.start:
            continue  # One process stops at the first fault in a video, so the stretches after it do not count.
        try:
            replies = future.result()
        except KilledWorker:
            replies = [failed(item, DIED) for item in task.items]
        broken = any(reply.answer.error is not None and reply.answer.frame is None for reply in replies)
        yield from replies
