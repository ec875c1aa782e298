"""What each stage makes of one picture, under its key. `python tests/descriptor_records.py` records new keys.

A gallery serves cached descriptors for as long as their key stays, so a key's record must never change.
"""

from pathlib import Path

import numpy as np
import zstandard

from viewmatch.media.picture import Picture
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.learned.extraction import Patches
from viewmatch.recognition.learned.method import SCENE_PIPELINE
from viewmatch.recognition.learned.proposer import PACKING, PatchMatches
from viewmatch.recognition.methods import METHODS, make_method

RECORDS = Path(__file__).with_suffix(".npz")
ZSTANDARD = b"\x28\xb5\x2f\xfd"


def descriptors(pixels):
    """By key. Packed pixels are unpacked, since one changed byte would change all that follow it."""
    picture, robust = Picture(pixels), make_method()
    stages = *robust.objects.pipeline.proposers, robust.objects.pipeline.verifier
    made = {stage.key: stage.describe(Features(picture)) for stage in stages}
    made[robust.scenes.key] = b"".join(robust.describe(picture, "scene"))
    for method in (make_method(name) for name in METHODS if name not in ("robust", "learned")):
        made[method.key] = b"".join(method.describe(picture, "object"))
    made |= {stage.key: stage.describe(Features(picture)) for stage in (PatchMatches(), SCENE_PIPELINE.proposers[-1])}
    return {key.replace("/", "|"): _unpacked(data) for key, data in made.items()}


def _unpacked(data):
    start = data.find(ZSTANDARD)
    return data if start < 0 else data[:start] + zstandard.ZstdDecompressor().decompressobj().decompress(data[start:])


def likeness(first, second):
    """The share of runs of four bytes that both have. Another processor may round a few numbers otherwise."""
    runs = [{data[start : start + 4] for start in range(len(data) - 3)} for data in (first, second)]
    if len(first) == len(second) and len(first) % 4 == 0:
        floats = [np.frombuffer(data, np.float32) for data in (first, second)]
        with np.errstate(all="ignore"):
            if np.allclose(*floats, rtol=1e-3, atol=1e-6):
                return 1.0
    return len(runs[0] & runs[1]) / max(map(len, runs))


def likeness_of_patches(first, second):
    """Rounding to 8 bits amplifies a processor's smallest difference, so a few bits of each code may differ."""
    one, other = (Patches.unpacked(data[PACKING.dtype.itemsize :]) for data in (first, second))
    same_bits = 1 - np.bitwise_count(one.codes ^ other.codes).mean() / 64
    return min(same_bits, np.minimum(one.foreground, other.foreground).sum())


if __name__ == "__main__":
    from viewmatch.demo.rendering import on_backdrop, render

    old = dict(np.load(RECORDS)) if RECORDS.exists() else {"picture": on_backdrop(render("mug", 20, size=128))}
    new = {key: old.get(key, np.frombuffer(data, np.uint8)) for key, data in descriptors(old["picture"]).items()}
    np.savez_compressed(RECORDS, picture=old["picture"], **new)
