"""The wait of a new user, whose kernels are not compiled yet, and that of each later command."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks.staging import Stage
from benchmarks.timing import Figure

TARGET = 33


def starting(stage: Stage, folder: Path) -> Iterator[Figure]:
    def seconds(*arguments: str | Path) -> float:
        began = time.perf_counter()
        cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
        command = [sys.executable, "-m", "viewmatch", *arguments]
        subprocess.run(command, cwd=folder, env=os.environ | cache, capture_output=True, check=True)
        return time.perf_counter() - began

    for yaw in (0, 10):
        Image.fromarray(stage.view(1, yaw)).save(folder / f"{yaw}.png")
    teaching, answering = seconds("teach", "g", "0.png", "--label", "box"), seconds("recognize", "g", "10.png")
    yield Figure("the first teach / the first recognize", teaching, answering, None, "s")
    yield Figure(f"both / {TARGET} s", teaching + answering, TARGET, 1, "s")
    yield Figure("a later recognize / the first", seconds("recognize", "g", "10.png"), answering, None, "s")
