"""Running one query: a shortlist by votes, query expansion, verification, and the time ranges of videos."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from viewmatch.archive.inverted_file import NEAREST, InvertedFile
from viewmatch.archive.query import OWN, KeypointPool, Sought, joined
from viewmatch.archive.store import SUMMARY_BYTES, Transaction
from viewmatch.archive.verifier import PictureScore, verify
from viewmatch.arrays import Floats

LENDERS, BORROWED = 4, 600
"""Query expansion takes up to `BORROWED` keypoints in all, from the best `LENDERS` hits."""
FIRST_VERIFIED, MOST_VERIFIED = 6, 50
"""How many pictures are verified before query expansion, and at most after it unless more hits are wanted.

The frames of one range count as one.
"""
PATIENCE, HOPELESS = 6, 0.05
"""Once there are enough hits, verification stops after `PATIENCE` in a row with a confidence below `HOPELESS`."""
SHOWN = 0.5
"""The confidence from which a hit is used for query expansion."""
LONGEST_GAP = 1.5
"""A range bridges one frame without the object, such as a blurred one, if that covers at most this many seconds."""


class FrameRange(NamedTuple):
    """The ids of the best, the first and the last picture of a range, and the score of the best."""

    best: int
    first: int
    last: int
    verdict: PictureScore


class Catalogue:
    """What a search holds in memory, for one state of the index."""

    def __init__(self, transaction: Transaction) -> None:
        self.token, self.ids = transaction.token(), transaction.ids()
        self.lists = InvertedFile(transaction.summaries(self.ids), len(self.ids) * SUMMARY_BYTES)


class QueryRun:
    def __init__(self, catalogue: Catalogue, transaction: Transaction, sought: Sought) -> None:
        self._catalogue, self._transaction, self._sought = catalogue, transaction, sought
        self._keypoints = {OWN: sought.keypoints}
        self._pool = KeypointPool(self._keypoints)
        self._done = np.zeros(len(catalogue.ids), np.bool_)
        self._still = lru_cache(256)(transaction.still)
        self._first: dict[int, PictureScore] = {}
        self._verdicts: dict[int, PictureScore] = {}

    def run(self, top: int) -> list[FrameRange]:
        """Every picture or range that was verified, the best first."""
        found: list[FrameRange] = []
        for picture in self._shortlist(max(MOST_VERIFIED, top)):
            found.append(self._range_around(picture))
            latest = [each.verdict.confidence for each in found[-PATIENCE:]]
            if len(found) >= max(top, PATIENCE) and (max(latest) < HOPELESS or len(found) >= MOST_VERIFIED):
                break
        return sorted(found, key=lambda each: -each.verdict.confidence)

    def _shortlist(self, batch: int) -> Iterator[int]:
        support = self._catalogue.lists.support(self._sought.keypoints, self._done)
        self._borrow(support)
        support, voted = support + self._borrowed_support(), 0
        while not self._done.all():
            for picture in self._ranked(support, batch):
                yield picture
                # Vote again without the finished frames, which have taken votes away from the other pictures.
                if (done := int(np.count_nonzero(self._done))) > voted + NEAREST * 3 // 4:
                    support = self._catalogue.lists.support(self._sought.keypoints, self._done)
                    support, voted = support + self._borrowed_support(), done
                    break

    def _ranked(self, support: Floats, count: int) -> Iterator[int]:
        """The `count` pictures with the most support. Any that becomes part of a range in the meantime is skipped."""
        rows = np.flatnonzero(~self._done)
        if len(rows) > count:
            rows = np.sort(rows[np.argpartition(-support[rows], count)[:count]])
        for row in rows[np.argsort(-support[rows], kind="stable")]:
            if not self._done[row]:
                yield int(self._catalogue.ids[row])

    def _verdict(self, picture: int) -> PictureScore:
        if picture not in self._verdicts:
            first = self._first.get(picture)
            likeness = first.likeness if first and first.confidence >= SHOWN else None
            description = self._still(picture).description
            self._verdicts[picture] = verify(self._sought, self._pool, picture, description, likeness)
        return self._verdicts[picture]

    def _borrow(self, support: Floats) -> None:
        verdicts = {picture: self._verdict(picture) for picture in self._ranked(support, FIRST_VERIFIED)}
        sure = [picture for picture, verdict in verdicts.items() if verdict.confidence >= SHOWN]
        lenders = sorted(sure, key=lambda picture: -verdicts[picture].confidence)[:LENDERS]
        for picture in lenders:
            records, (*_, matrix, inliers) = self._still(picture).description.records, verdicts[picture]
            assert matrix is not None and inliers is not None
            self._keypoints[picture] = self._sought.borrowed(records, matrix, inliers, BORROWED // len(lenders))
        if lenders:
            self._pool, self._first, self._verdicts = KeypointPool(self._keypoints), verdicts, {}

    def _borrowed_support(self) -> Floats | float:
        parts = [part for picture, part in self._keypoints.items() if picture != OWN]
        return self._catalogue.lists.support(joined(parts), self._done) if parts else 0.0

    def _range_around(self, picture: int) -> FrameRange:
        """Grow a range of frames around a picture.

        The threshold is half of this picture's confidence and not a constant, because a small object never scores high.
        """
        pictures, confidence = [picture], self._verdict(picture).confidence
        if confidence >= HOPELESS:
            whole, least = self._transaction.file_of(picture)[2], max(confidence / 2, HOPELESS)
            pictures += [*self._walk(picture, -1, whole, least), *self._walk(picture, 1, whole, least)]
        self._done[self._row(min(pictures)) : self._row(max(pictures)) + 1] = True
        best = max(pictures, key=lambda each: self._verdict(each).confidence)
        return FrameRange(best, min(pictures), max(pictures), self._verdict(best))

    def _walk(self, picture: int, step: int, whole: range, least: float) -> Iterator[int]:
        """The frames in one direction for as long as they show the thing, and belong to no other hit."""

        def is_free(other: int) -> bool:
            return other in whole and not self._done[self._row(other)]

        while is_free(picture := picture + step):
            if self._verdict(picture).confidence < least:
                if not is_free(picture + step) or self._seconds_of(picture) > LONGEST_GAP:
                    return
                picture += step
                if self._verdict(picture).confidence < least:
                    return
            yield picture

    def _seconds_of(self, picture: int) -> float:
        return self._still(picture + 1).start - self._still(picture).start

    def _row(self, picture: int) -> int:
        return int(np.searchsorted(self._catalogue.ids, picture))
