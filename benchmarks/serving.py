"""What HTTP costs: 16 clients recognise PAL JPEGs on the loopback address while another teaches.

The baseline does the same work in this process, with a thread for each core as the server has. Both runs start from the
same gallery, and teach one view for every `QUERIES_PER_LESSON` answers. The clients share the server's cores, so they
send prepared bytes over bare sockets.
"""

import asyncio
import json
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from PIL import Image

from viewmatch import Gallery
from viewmatch.cores import usable_cores
from viewmatch.demo.rendering import OBJECTS, clutter, paste, render

CLIENTS = 16
QUERIES_PER_LESSON = 100
DEADLINE_SECONDS = 600
TARGET = 0.7


def measure(requests: int = 2400) -> dict[str, float]:
    """Errors, lost views, pictures a second in-process and served, and the ratio of the two."""
    photos = [_pal_jpeg(name, yaw) for yaw in (10, 130, 250) for name in OBJECTS]
    queries = list(islice(cycle(photos), requests))
    lessons = [_pal_jpeg("duck", 1 + index) for index in range(0, requests, QUERIES_PER_LESSON)]
    with TemporaryDirectory() as folder:
        local, served = Path(folder, "local.gallery"), Path(folder, "served.gallery")
        with Gallery(local) as gallery:
            for name in OBJECTS:
                for yaw in range(0, 360, 30):
                    gallery.teach(render(name, yaw), name, pose={"yaw": yaw})
            views_before = len(gallery)
        shutil.copy(local, served)

        local_seconds = _in_process(local, photos, queries, lessons)
        with running_server(served) as (port, _):
            seconds, errors = asyncio.run(asyncio.wait_for(_load(port, photos, queries, lessons), DEADLINE_SECONDS))
        with Gallery(served) as gallery:
            lost = views_before + len(lessons) - len(gallery)
    return {
        "errors": errors,
        "lost_views": lost,
        "in_process_per_second": requests / local_seconds,
        "served_per_second": requests / seconds,
        "ratio": local_seconds / seconds,
    }


def _pal_jpeg(name: str, yaw: int) -> bytes:
    frame = clutter(720, 576, seed=yaw)
    paste(frame, render(name, yaw, size=280), (360, 288), scale=2)
    file = BytesIO()
    Image.fromarray(frame).save(file, "JPEG", quality=90)
    return file.getvalue()


def _in_process(path: Path, warm_up: list[bytes], queries: list[bytes], lessons: list[bytes]) -> float:
    with Gallery(path) as gallery, ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(gallery.recognize, warm_up))
        started = time.perf_counter()
        for index, _ in enumerate(pool.map(gallery.recognize, queries)):
            if index % QUERIES_PER_LESSON == 0:
                gallery.teach(lessons[index // QUERIES_PER_LESSON], "duck")
        return time.perf_counter() - started


@contextmanager
def running_server(path: Path, *options: str) -> Iterator[tuple[int, int]]:
    """Its port and its process id."""
    command = [sys.executable, "-m", "viewmatch", "serve", str(path), "--port", "0", "--no-token", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as run:
        try:
            yield urlsplit(run.stdout.readline()).port, run.pid
        finally:
            run.terminate()


def form_request(action: str, jpeg: bytes, **fields: str) -> bytes:
    boundary = b"between-the-parts-of-a-form"
    parts = [f'name="{name}"\r\n\r\n{value}'.encode() for name, value in fields.items()]
    parts.append(b'name="image"; filename="frame.jpg"\r\n\r\n' + jpeg)
    body = b"".join(b"--%s\r\nContent-Disposition: form-data; %s\r\n" % (boundary, part) for part in parts)
    body += b"--%s--\r\n" % boundary
    head = b"POST /api/%s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n" % (action.encode(), len(body))
    return head + b"Content-Type: multipart/form-data; boundary=%s\r\n\r\n" % boundary + body


async def _send_all(port: int, requests: Iterator[bytes]) -> int:
    """Send requests in turn on one connection, and count those that fail."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    errors = 0
    for request in requests:
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        errors += not head.startswith(b"HTTP/1.1 200")
    writer.close()
    return errors


async def _load(port: int, warm_up: list[bytes], queries: list[bytes], lessons: list[bytes]) -> tuple[float, int]:
    prepared = {jpeg: form_request("recognize", jpeg) for jpeg in warm_up}
    errors = await _send_all(port, iter(prepared.values()))
    teaching = []

    def work() -> Iterator[bytes]:
        for index, jpeg in enumerate(queries):
            if index % QUERIES_PER_LESSON == 0:
                lesson = form_request("teach", lessons[index // QUERIES_PER_LESSON], label="duck")
                teaching.append(asyncio.create_task(_send_all(port, iter([lesson]))))
            yield prepared[jpeg]

    shared = work()
    started = time.perf_counter()
    errors += sum(await asyncio.gather(*(_send_all(port, shared) for _ in range(CLIENTS))))
    errors += sum(await asyncio.gather(*teaching))
    return time.perf_counter() - started, errors


if __name__ == "__main__":
    figures = measure()
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))
    sys.exit(bool(figures["errors"] or figures["lost_views"] or figures["ratio"] < TARGET))
