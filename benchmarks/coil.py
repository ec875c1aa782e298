"""COIL-100 (Nene, Nayar and Murase, CUCS-006-96), read from its original layout: `obj<N>__<yaw>.png`."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from viewmatch.media.picture import Picture

OBJECTS = range(1, 101)
YAWS = range(0, 360, 5)


def coil_folder(text: str) -> Path:
    """An argparse type: a folder that holds every picture of COIL-100."""
    for path in (_path(Path(text), number, yaw) for number in OBJECTS for yaw in YAWS):
        if not path.is_file():
            raise argparse.ArgumentTypeError(f"this is not the COIL-100 folder: {path} is missing")
    return Path(text)


def read_view(folder: Path, number: int, yaw: int) -> Picture:
    """One object of `OBJECTS` from one of `YAWS`, 128 pixels square."""
    with Image.open(_path(folder, number, yaw)) as image:
        return Picture(np.array(image.convert("RGB")))


def _path(folder: Path, number: int, yaw: int) -> Path:
    return folder / f"obj{number}__{yaw}.png"
