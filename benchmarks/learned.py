"""The method `learned` beside the plain network in PyTorch. Needs the extras `learned` and `neural-peer`."""

import subprocess
import sys
import time
from collections.abc import Iterator
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.calibration.photographs import photographs
from benchmarks.peers import Dinov2
from benchmarks.staging import Stage
from benchmarks.timing import Figure, side_by_side
from benchmarks.workloads import taught
from viewmatch import Lesson
from viewmatch.recognition.learned.extraction import load_network

SETS = {"belongings": "object", "grocery": "object", "dvds": "object", "buildings": "scene", "night": "scene"}
ASKED = 20
STARTS = (
    "from viewmatch.features.dinov2.network import network; network()",
    "from transformers import AutoModel; AutoModel.from_pretrained('facebook/dinov2-small', local_files_only=True)",
)


def learned(stage: Stage, folder: Path) -> Iterator[Figure]:
    if missing := [name for name in ("onnxruntime", "torch", "transformers") if not find_spec(name)]:
        print(f"learned: skipped without {missing[0]}; install the extras learned and neural-peer", file=sys.stderr)
        return
    peer, network = Dinov2([]), load_network()
    square = stage.backdrop(224, 224)
    batch = peer.batch(square)
    times = side_by_side([square] * 10, lambda pixels: network(pixels, 16, 16), lambda _: peer.forward(batch))
    yield Figure("DINOv2-small at 224×224: ONNX Runtime / PyTorch", *np.median(times, axis=1), None)
    yield Figure("importing and loading it: ONNX Runtime / PyTorch", *map(_seconds, STARTS), None, "s")
    yield Figure("installed: the extra learned / neural-peer", *map(_megabytes, ("learned", "neural-peer")), None, "MB")
    for name, kind in SETS.items():
        views, asked = photographs(stage.data / name)
        lessons = (Lesson(picture, label, kind=kind) for label, picture in views)
        with taught(folder / f"{name}.gallery", lessons) as gallery:
            frames = [picture.pixels for _, picture in asked[:: len(asked) // ASKED][:ASKED]]
            jobs = lambda frame: gallery.recognize(frame, method="learned"), lambda _: peer.forward(batch)
            times = side_by_side(frames, *jobs, rounds=1)
        yield Figure(f"learned, a whole answer on {name} / PyTorch's pass", *np.median(times, axis=1), 1)


def _seconds(program: str) -> float:
    """In a new process, at the best of three."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def _megabytes(extra: str) -> float:
    """What it adds to the default install."""
    added = _needed("viewmatch", extra, set()) - _needed("viewmatch", "", set())
    return sum(file.size or 0 for name in added for file in distribution(name).files or ()) / 1e6


def _needed(name: str, extra: str, found: set[str]) -> set[str]:
    for requirement in map(Requirement, distribution(name).requires or ()):
        is_wanted = not requirement.marker or requirement.marker.evaluate({"extra": extra})
        if is_wanted and (other := canonicalize_name(requirement.name)) not in found:
            found = _needed(other, "", found | {other})
    return found
