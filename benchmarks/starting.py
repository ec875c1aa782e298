"""The wait of a new user, whose kernels are not compiled yet, beside that with the first release."""

import io
import os
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks.staging import Stage
from benchmarks.timing import Figure

RELEASE = "612511e"
PROJECT = Path(__file__).parents[1]


class Installation:
    """Runs the commands of one source tree in a folder of its own, with a cache that starts empty."""

    def __init__(self, source: Path, folder: Path) -> None:
        self._folder = folder
        self._environment = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(folder / "cache")}
        folder.mkdir()
        # pip does this as it installs.
        subprocess.run([sys.executable, "-m", "compileall", "-q", source], check=True)

    def seconds(self, *arguments: str | Path) -> tuple[float, float]:
        """On the clock, and of processor time with that of all workers."""
        began, used = time.perf_counter(), sum(os.times()[2:4])
        command = [sys.executable, "-m", "viewmatch", *arguments]
        subprocess.run(command, cwd=self._folder, env=self._environment, capture_output=True, check=True)
        return time.perf_counter() - began, sum(os.times()[2:4]) - used


def starting(stage: Stage, folder: Path) -> Iterator[Figure]:
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=PROJECT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    taught, asked = folder / "taught.png", folder / "asked.png"
    for path, yaw in ((taught, 0), (asked, 10)):
        Image.fromarray(stage.view(1, yaw)).save(path)

    def first_start(installation: Installation) -> list[float]:
        commands = ("teach", "g", taught, "--label", "box"), ("recognize", "g", asked)
        return [sum(times) for times in zip(*(installation.seconds(*command) for command in commands), strict=True)]

    present, release = Installation(PROJECT / "src", folder / "now"), Installation(folder / "src", folder / "then")
    (wait, work), (released_wait, released_work) = first_start(present), first_start(release)
    yield Figure(f"the first teach and answer / at commit {RELEASE}", wait, released_wait, 0.5, "s")
    yield Figure(f"their processor time / at commit {RELEASE}", work, released_work, None, "s")
    later, released_later = (each.seconds("recognize", "g", asked)[0] for each in (present, release))
    yield Figure(f"a later recognize / at commit {RELEASE}", later, released_later, None, "s")
