"""A method that knows only brightness, so that an evaluation's figures can be worked out on paper."""

from dataclasses import dataclass, replace

import numpy as np

from viewmatch.recognition.method import Descriptor
from viewmatch.recognition.ranking import rank


def patch(level, seed):
    """A pattern of its own for each seed, whose mean is exactly `level`."""
    blocks = np.random.default_rng(seed).permutation([-20, 20] * 32).reshape(8, 8)
    return (level + blocks).repeat(4, axis=0).repeat(4, axis=1).astype(np.uint8)


@dataclass(frozen=True)
class Brightness:
    """A view scores minus its difference in brightness. Confidence falls from 1 to 0 as that grows to 40."""

    key: str = "brightness"

    def describe(self, picture, kind):
        return Descriptor(bytes([round(picture.pixels.mean())]))

    def matcher(self, source):
        return BrightnessMatcher()


class BrightnessMatcher:
    def __init__(self):
        self.levels = {}

    def add(self, views, summaries):
        self.levels |= {view.id: (view, summary[0]) for view, summary in zip(views, summaries, strict=True)}

    def recognize(self, picture, top, exclude=()):
        views, levels = zip(*self.levels.values(), strict=True)
        match = rank(views, -np.abs(np.array(levels) - picture.pixels.mean()), top, exclude)
        return replace(match, confidence=max(1 + match.candidates[0].score / 40, 0))
