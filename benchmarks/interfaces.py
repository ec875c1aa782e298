"""Every feature through Python, the command line, HTTP and the WebSocket, as one Markdown table.

All interfaces answer the same JPEG files in the same order, one at a time, so Python's time includes decoding. Times
are the processor time of the answering process, over all its threads, after it has seen each picture once. They leave
out the client, and the wait for the disk.
"""

import json
import math
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from http.client import HTTPResponse
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import psutil
from loky import ProcessPoolExecutor
from websockets.sync.client import connect

from benchmarks.interface_jobs import ASKED, SIZES, Job, jobs
from benchmarks.serving import form_request, running_server
from benchmarks.staging import Stage
from viewmatch import Archive, Gallery

SECONDS = 0.6
"""Each figure is the mean over about so long, or over each picture once if that takes longer."""
TARGET = 1.2


class Run(NamedTuple):
    """The files of one size."""

    warm_up: list[Path]
    timed: list[Path]


def table(stage: Stage, folder: Path) -> Iterator[str]:
    yield "Milliseconds a picture in Python, then the time over that of the command line / HTTP / the WebSocket."
    yield f"Bold ratios are above {TARGET}.\n"
    yield f"| feature | views | {' | '.join(SIZES)} |"
    yield "| --- " * (2 + len(SIZES)) + "|"
    for job in jobs(stage, folder):
        yield row(job, folder / "scratch")


def row(job: Job, scratch: Path) -> str:
    def fresh() -> Job:
        """Each interface starts from the same file."""
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        return job._replace(file=shutil.copy(job.file, scratch / job.file.name)) if job.name == "teach" else job

    with ProcessPoolExecutor(1) as process:  # A new one, like those of the other interfaces.
        runs, python = zip(*process.submit(lambda job: list(_in_python(job)), fresh()).result(), strict=True)
    absent = [None] * len(runs)
    command = list(_by_command(fresh(), runs, scratch)) if job.command else absent
    http = frames = absent
    if job.http or job.socket:
        with running_server(fresh().file, "--jobs", "1") as (port, pid):
            # The server loads the gallery in the background, and this waits for that.
            first = Run([], runs[0].warm_up[:1])
            list(_by_http(job._replace(http=("recognize", {})), [first], port, _clock(pid)))
            http = list(_by_http(job, runs, port, _clock(pid))) if job.http else absent
            frames = list(_by_socket(job, runs, port, _clock(pid))) if job.socket else absent
    cells = (
        f"{1000 * own:,.{int(own < 0.1)}f}: {' / '.join(_ratio(other, own) for other in others)}"
        for own, *others in zip(python, command, http, frames, strict=True)
    )
    return f"| {job.name} | {f'{job.views:,}' if job.views else ''} | {' | '.join(cells)} |"


def _ratio(seconds: float | None, in_python: float) -> str:
    if seconds is None:
        return "–"
    return f"**{seconds / in_python:.2f}**" if seconds > TARGET * in_python else f"{seconds / in_python:.2f}"


def _clock(pid: int) -> Callable[[], float]:
    if sys.platform == "linux":  # The clock of `clock_getcpuclockid`, which is much finer than psutil's.
        return lambda: time.clock_gettime(~pid << 3 | 2)
    return lambda: sum(psutil.Process(pid).cpu_times()[:2])


def _seconds_each(answer: Callable[[Path], object], files: Sequence[Path], clock: Callable[[], float]) -> float:
    began = clock()
    for file in files:
        answer(file)
    return (clock() - began) / len(files)


def _timed(answer: Callable[[Path], object], run: Run, clock: Callable[[], float]) -> float:
    for file in run.warm_up:
        answer(file)
    return _seconds_each(answer, run.timed, clock)


def _in_python(job: Job) -> Iterator[tuple[Run, float]]:
    """This also settles how many pictures each run has."""
    opened = Archive(job.file) if job.name == "search" else Gallery(job.file)
    for files in job.pictures.values():
        answer, warm_up, timed = job.python(opened), files[:ASKED], files[ASKED:]
        _seconds_each(answer, warm_up[:-1], time.process_time)
        each = _seconds_each(answer, warm_up[-1:], time.process_time)
        if job.name != "teach":
            timed = list(islice(cycle(warm_up), ASKED * math.ceil(SECONDS / ASKED / max(each, 0.001))))
        yield Run(warm_up, timed), _seconds_each(answer, timed, time.process_time)
    if isinstance(opened, Gallery):
        opened.close()


def _by_command(job: Job, runs: Sequence[Run], scratch: Path) -> Iterator[float]:
    def started(name: str, files: Iterable[Path]) -> subprocess.Popen:
        (folder := scratch / name).mkdir()
        for number, file in enumerate(files):
            os.link(file, folder / f"{number:05}.jpg")
        command = [sys.executable, "-m", "viewmatch", *job.command, job.file, folder, "--json"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def whole_seconds(name: str, files: Iterable[Path]) -> float:
        used = sum(os.times()[2:4])
        (process := started(name, files)).communicate()
        assert process.returncode == 0
        return sum(os.times()[2:4]) - used

    if job.name == "teach":  # Its lines come in batches, so a whole run is set against one of a single picture.
        for number, run in enumerate(runs):
            start = whole_seconds(f"start {number}", run.warm_up[:1])
            yield (whole_seconds(f"run {number}", run.warm_up[1:] + run.timed) - start) / len(run.timed)
        return
    # A watch takes frames of one size. The last picture keeps the process from ending while it is timed.
    for number, together in enumerate([[run] for run in runs] if job.command[0] == "watch" else [runs]):
        files = [file for run in together for file in run.warm_up + run.timed]
        with started(f"run {number}", [*files, files[-1]]) as process:

            def next_line(_: Path, process: subprocess.Popen = process) -> None:
                assert "error" not in json.loads(process.stdout.readline())

            yield from [_timed(next_line, run, _clock(process.pid)) for run in together]
            process.stdout.read()


def _by_http(job: Job, runs: Sequence[Run], port: int, clock: Callable[[], float]) -> Iterator[float]:
    request = cache(lambda file: form_request(job.http[0], file.read_bytes(), **job.http[1]))
    with socket.create_connection(("127.0.0.1", port)) as connection:

        def answer(file: Path) -> None:
            connection.sendall(request(file))
            (response := HTTPResponse(connection)).begin()
            body = response.read()
            assert response.status == 200, body

        yield from (_timed(answer, run, clock) for run in runs)


def _by_socket(job: Job, runs: Sequence[Run], port: int, clock: Callable[[], float]) -> Iterator[float]:
    with connect(f"ws://127.0.0.1:{port}/api/frames", proxy=None) as connection:

        def answer(file: Path) -> None:
            connection.send(file.read_bytes())
            assert "error" not in (reply := json.loads(connection.recv())), reply

        for run in runs:
            connection.send(json.dumps(job.socket))
            yield _timed(answer, run, clock)
