"""Fifty zones beside ORB's extraction, and the service on eight streams beside decoding them."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, cycle
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from benchmarks.staging import PAL, Stage, as_bytes
from benchmarks.timing import Figure, side_by_side
from viewmatch import Box, Gallery, Lesson

ZONES, FRAMES = 50, 30
STREAMS, RATE, ANSWERS = 8, 25, 5
BIT_RATE = 2_000_000
SECONDS = 8

_DECODING = """
import sys, threading, av

def decode(url):
    with av.open(url) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for number, _ in enumerate(container.decode(video=0)):
            if number == 25:
                print("decoding\\n", end="", flush=True)

for url in sys.argv[1:]:
    threading.Thread(target=decode, args=(url,)).start()
"""


class _Tray:
    """With 50 slots, each taught twice empty and twice full."""

    def __init__(self, stage: Stage, gallery: Gallery) -> None:
        self._stage, self._backdrop = stage, stage.backdrop(*PAL)
        self._boxes = [Box(20 + 68 * (n % 10), 40 + 100 * (n // 10), 64, 80) for n in range(ZONES)]
        for shot in range(4):
            frame = self.frame(full := (np.arange(ZONES) + shot) % 2 == 1)
            slots = enumerate(zip(np.where(full, "full", "empty").tolist(), self._boxes, strict=True))
            list(gallery.teach_many(Lesson(frame, label, box=box, zone=f"slot {n}") for n, (label, box) in slots))

    def frame(self, full: np.ndarray | None = None) -> np.ndarray:
        stage, frame = self._stage, self._backdrop.copy()
        for box in np.array(self._boxes)[stage.random.random(ZONES) < 0.5 if full is None else full]:
            stage.paste(frame, stage.cut_out(stage.random.integers(1, 101), 0), tuple(box[:2] + box[2:] / 2), 0.5)
        return as_bytes(frame * stage.random.uniform(0.7, 1.1) + stage.random.normal(0, 3, frame.shape))


def zones(stage: Stage, folder: Path) -> Iterator[Figure]:
    with Gallery(folder / "zones.gallery") as gallery:
        tray, orb = _Tray(stage, gallery), cv2.ORB_create()
        pairs = [(frame := tray.frame(), cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)) for _ in range(FRAMES)]
        times = side_by_side(
            pairs, lambda pair: gallery.recognize(pair[0]), lambda pair: orb.detectAndCompute(pair[1], None)
        )
        yield Figure(f"PAL frame, {ZONES} zones / ORB", *times.mean(axis=1), 1)


def service(stage: Stage, folder: Path) -> Iterator[Figure]:
    """Each program runs in its own process on the same live H.264 streams, and is measured once it is under way."""
    with Gallery(folder / "zones.gallery") as gallery:
        packets = _encoded(_Tray(stage, gallery), stage.random)
    with _streaming(packets) as url:
        camera = f'stream = "{url}"\ngallery = "zones.gallery"\nfps = {ANSWERS}\n'
        (folder / "zones.toml").write_text("".join(f"[cameras.camera{n}]\n{camera}" for n in range(STREAMS)))
        ours = _processor_time(["-m", "viewmatch", "run", folder / "zones.toml"], STREAMS * (1 + ZONES))
        peer = _processor_time(["-c", _DECODING, *[url] * STREAMS], STREAMS)
    yield Figure(
        f"{STREAMS} PAL streams of {ZONES} zones, {ANSWERS} answers a second / decoding", ours, peer, 2, "ms/s"
    )


def _encoded(tray: _Tray, random: np.random.Generator) -> list[bytes]:
    """Two seconds of a still scene with a sensor's noise, as a camera would code them."""
    codec, still = av.CodecContext.create("libx264", "w"), tray.frame()
    (codec.width, codec.height), codec.pix_fmt, codec.framerate, codec.bit_rate = PAL, "yuv420p", RATE, BIT_RATE
    codec.options = {"preset": "veryfast", "tune": "zerolatency", "profile": "main", "threads": "1"}
    packets = []
    for number in range(2 * RATE):
        frame = av.VideoFrame.from_ndarray(as_bytes(still + random.normal(0, 2, (*PAL[::-1], 1))), format="rgb24")
        frame.pts = number
        packets += map(bytes, codec.encode(frame))
    return packets


@contextmanager
def _streaming(packets: list[bytes]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                for due, packet in zip(count(time.monotonic(), 1 / RATE), cycle(packets)):
                    time.sleep(max(due - time.monotonic(), 0))
                    self.wfile.write(packet)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/camera.h264"
        finally:
            server.shutdown()


def _processor_time(arguments: list[str | Path], first_lines: int) -> float:
    """Milliseconds a second, of all threads, after the program has printed so many lines."""
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as program:
        try:
            assert all(program.stdout.readline() for _ in range(first_lines))
            time.sleep(2)
            before = sum(psutil.Process(program.pid).cpu_times()[:2])
            time.sleep(SECONDS)
            return 1000 * (sum(psutil.Process(program.pid).cpu_times()[:2]) - before) / SECONDS
        finally:
            program.kill()
