"""What the gallery caches about a view of an object."""

from collections.abc import Sequence

import numpy as np
import zstandard
from numpy.typing import NDArray

from viewmatch.density import footprint, layout, texture
from viewmatch.features.anchors import WORDS
from viewmatch.features.pyramid import Floats
from viewmatch.matching.index import Packing
from viewmatch.matching.sieves import Invariants, Sketches
from viewmatch.matching.turns import products_at_turns, round_waves, to_waves, turn_blind
from viewmatch.media.picture import Picture
from viewmatch.recognition.method import Descriptor
from viewmatch.recognition.objects.subject import Subject, find_subject
from viewmatch.recognition.objects.template import COARSE, FINE, cut_patch

ANCHORS = 104

LAYOUTS = Packing(layout.LENGTH, Invariants(turn_blind), products_at_turns, round_waves)
TEXTURES = Packing(texture.LENGTH, Sketches())
FOOTPRINTS = Packing(footprint.LENGTH, Sketches(width=128))
"""A half-hidden thing's footprint is far from its taught one, so it takes a longer sketch to find."""

SUMMARY = np.dtype([("layout", LAYOUTS.dtype), ("texture", TEXTURES.dtype), ("footprint", FOOTPRINTS.dtype)])
DETAIL = np.dtype(
    [
        ("bits", "<u8", (ANCHORS, WORDS)),
        ("frames", "<f2", (ANCHORS, 4)),
        ("coarse", "u1", (COARSE, 4)),
        ("fine", "u1", (FINE, 4)),
        ("grids", "<f4", (2, 6)),
        ("frame", "<f4", 4),
        ("radius", "<f4"),
        ("gain", "<f4"),
        ("anchors", "<u2"),
        ("cut_out", "?"),
        ("grey", "?"),
    ]
)


def describe(picture: Picture) -> Descriptor:
    subject = find_subject(picture)
    x, y, radius = subject.circle
    summary, detail = np.zeros((), SUMMARY), np.zeros((), DETAIL)
    window = np.array([[radius, 0, x], [0, radius, y]], np.float32)
    cells = layout.taught_layout(subject.pyramid, window, _inside(subject, window), subject.grey)
    summary["layout"] = LAYOUTS.pack(to_waves(cells)[0])
    summary["texture"] = TEXTURES.pack(subject.texture)
    summary["footprint"] = FOOTPRINTS.pack(footprint.taught_footprint(subject.footprint))

    for row, (name, most) in enumerate((("coarse", COARSE), ("fine", FINE))):
        patch, detail["grids"][row] = cut_patch(subject, most)
        detail[name][: patch.size // 4] = patch.reshape(-1, 4)
    anchors = subject.anchors(ANCHORS, centring=0.8, coarseness=0.3 if subject.mask is None else 0.7)
    detail["anchors"] = count = len(anchors.frames)
    detail["frames"][:count], detail["bits"][:count] = (anchors.frames - [x, y, 0, 0]) / radius, anchors.bits.T
    detail["frame"] = (np.array(subject.frame) - [x, y, 0, 0]) / radius
    detail["radius"] = picture.scale * picture.pixels.shape[1] / detail["frame"][2]
    detail["gain"] = subject.pyramid.gain
    detail["cut_out"], detail["grey"] = subject.mask is not None, subject.grey
    return Descriptor(summary.tobytes(), zstandard.compress(detail.tobytes()))


def _inside(subject: Subject, window: Floats) -> Floats:
    columns, rows = np.floor(window[:, :2] @ layout.GRID + window[:, 2:]).astype(int)
    height, width = subject.weights.shape
    weights = subject.weights[rows.clip(0, height - 1), columns.clip(0, width - 1)]
    in_frame = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    return (weights if subject.mask is not None else weights**0.2) * in_frame


def read_details(details: Sequence[bytes]) -> NDArray[np.void]:
    return np.frombuffer(b"".join(map(zstandard.ZstdDecompressor().decompress, details)), DETAIL)
