"""A method so simple that a gallery's tests can tell exactly what it must answer, and pictures for it."""

import multiprocessing
from dataclasses import dataclass

import numpy as np

from viewmatch.recognition.method import Descriptor
from viewmatch.recognition.results import Candidate, Match

described = []
"""The key of each descriptor made in this process."""


def noise(seed, height=24, width=32):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), dtype=np.uint8)


def thumbnail(picture):
    height, width = picture.pixels.shape[:2]
    return picture.pixels[np.arange(8) * height // 8][:, np.arange(8) * width // 8].tobytes()


@dataclass(frozen=True)
class Thumbnails:
    """The summary is 8 x 8 of the pixels, and the detail is that backwards, many times."""

    key: str = "thumbnails"
    confidence: float | None = 0.9

    def describe(self, picture, kind):
        described.append(self.key)
        return Descriptor(thumbnail(picture), thumbnail(picture)[::-1] * 12)

    def matcher(self, source):
        return ThumbnailMatcher(source, self.confidence)


class ThumbnailMatcher:
    def __init__(self, source, confidence):
        self.source, self.confidence, self.views = source, confidence, {}

    def add(self, views, summaries):
        for view, summary in zip(views, summaries, strict=True):
            assert view.id not in self.views
            self.views[view.id] = view, summary

    def remove(self, views):
        for view in views:
            del self.views[view]

    def recognize(self, picture, top, exclude=()):
        query = np.frombuffer(thumbnail(picture), np.uint8).astype(int)
        distance, view, summary = min(
            (np.abs(np.frombuffer(summary, np.uint8) - query).sum(), view, summary)
            for view, summary in self.views.values()
            if view.id not in exclude
        )
        assert self.source.details([view.id]) == [summary[::-1] * 12]
        candidate = Candidate(view.label, -float(distance), view.pose, view.id)
        return Match(view.label, self.confidence, view.pose, (candidate,), angle=0.0)


def forked(function, *arguments):
    """A real process, started in no time since it inherits all that this one has loaded."""
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments, daemon=True)
    process.start()
    return process


def succeeds(process):
    process.join(120)
    return process.exitcode == 0
