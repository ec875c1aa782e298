"""`index` and `search` beside RootSIFT, and with `--large` among 50,000 pictures: `python -m benchmarks.archive`."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from shutil import copyfile

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.calibration.search import ARCHIVES, TOP, Question, average_precision, questions
from benchmarks.peers import SiftWithHomography, sift_extraction
from benchmarks.timing import Figure, peak_megabytes, side_by_side
from viewmatch import Archive, Gallery
from viewmatch.archive.description import READ_SIDE, RECORD, SIDE, Description, describe, frames_of
from viewmatch.archive.store import IndexFile, SourceFile, Still, Version
from viewmatch.media.reading import read_picture

UNRELATED = (
    "tabletop",
    "months",
    "belongings",
    "night",
    "loop",
    "storeys",
    "linemod",
    "pills",
    "shelves",
    "perspective",
)
"""Sets that show nothing that a query asks for."""
TIMED_PHOTOS, TIMED_QUERIES, PEERS_CANDIDATES = 100, 32, 30


class SiftRetrieval(SiftWithHomography):
    """FLANN's votes pick 30 pictures, which are ranked by their inliers."""

    def ranking(self, rgb: np.ndarray) -> list[int]:
        places, descriptors = self._describe(rgb)
        nearest, squares = self._index.knnSearch(descriptors, 2, params={"checks": 32})
        votes = Counter(self._owners[nearest[squares[:, 0] < 0.9**2 * squares[:, 1], 0]].tolist())
        candidates = [view for view, _ in votes.most_common(PEERS_CANDIDATES)]
        return sorted(candidates, key=lambda view: -self._inliers(view, places, descriptors))


def pixels_of(path: Path) -> np.ndarray:
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)


def spread(items: Sequence, count: int) -> list:
    return list(items[:: max(len(items) // count, 1)])


def beside_sift(pictures: list[Path], asked: list[Question], folder: Path) -> Iterator[Figure]:
    """Both read their files. Indexing includes writing the index, while SIFT's result is thrown away."""
    archive, sample = Archive(folder / "small.index"), spread(pictures, TIMED_PHOTOS)
    archive.index(pictures, jobs=1)
    jobs = (
        lambda number: Archive(folder / f"{number}.index").index(sample, jobs=1),
        lambda _: [sift_extraction(pixels_of(path)) for path in sample],
    )
    ours, peer = side_by_side([0], *jobs, rounds=1, warm_up=[]).mean(axis=1) / len(sample)
    yield Figure("indexing a photo / SIFT's extraction", ours, peer, 1 / 3)
    yield Figure("the index's size for a photo / 40 kB", archive.path.stat().st_size / len(pictures) / 1e3, 40, 1, "kB")

    sift, paths = SiftRetrieval([pixels_of(path) for path in pictures]), [q.path for q in spread(asked, TIMED_QUERIES)]
    jobs = archive.search, lambda path: archive.search(path, top=TOP), lambda path: sift.ranking(pixels_of(path))
    ours, longer, peer = side_by_side(paths, *jobs, rounds=1, warm_up=paths[:3]).mean(axis=1)
    yield Figure("a query / RootSIFT, FLANN and 30 verified", ours, peer, 1 / 5)
    yield Figure(f"a query for {TOP} hits / the same", longer, peer, None)


def made_up(real: Sequence[Description], count: int) -> Iterator[Description]:
    """Each has a quarter of four real pictures' keypoints, with one bit in sixteen of their codes flipped."""
    random, quarters = np.random.default_rng(0), []
    for records, _, width, height in real:
        right, lower = (
            frames_of(records["frame"])[:, :2] > np.array([width, height]) / max(width, height) * SIDE / 2
        ).T
        quarters.append([np.flatnonzero(right + 2 * lower == quarter) for quarter in range(4)])
    for chosen in random.integers(len(real), size=(count, 4)):
        ranks = [quarters[picture][quarter] for quarter, picture in enumerate(chosen)]
        parts = [real[picture].records.view("V20").take(rows) for picture, rows in zip(chosen, ranks, strict=True)]
        records = np.concatenate(parts).take(np.argsort(np.concatenate(ranks))).view(RECORD)
        records["code"] ^= np.bitwise_and.reduce(random.integers(2**64, size=(4, len(records), 2), dtype=np.uint64))
        yield real[chosen[0]]._replace(records=records)


def fill(index: Path, data: Path, count: int) -> None:
    paths = [path for name in UNRELATED for path in spread(sorted((data / name).rglob("*.jpg")), 100)]
    descriptions = made_up([describe(read_picture(path, side=READ_SIDE)) for path in paths], count)
    for first in range(0, count, 2000):
        with IndexFile(index).writing() as transaction:
            for number, description in zip(range(first, first + 2000), descriptions, strict=False):
                name = f"/made-up/{number}.jpg"
                transaction.put(SourceFile(name, name, Version(0, 0, None), ""), [Still(description)])


def mean_average_precision(archive: Archive, asked: Sequence[Question]) -> float:
    right = ([hit.path in question.relevant for hit in archive.search(question.path, top=TOP)] for question in asked)
    return 100 * float(np.mean([average_precision(r, len(q.relevant)) for r, q in zip(right, asked, strict=True)]))


def among_many(data: Path, asked: list[Question], folder: Path, size: int) -> Iterator[Figure]:
    small, large = Archive(folder / "small.index"), Archive(copyfile(folder / "small.index", folder / "large.index"))
    fill(large.path, data, size - small.count())
    sizes, paths = f"among {large.count():,} / among {small.count():,}", [question.path for question in asked]
    at_large, at_small = side_by_side(paths, large.search, small.search, rounds=1, warm_up=paths[:3]).mean(axis=1)
    yield Figure(f"a query {sizes}", at_large, at_small, 3)
    at_large, at_small = (mean_average_precision(archive, asked) for archive in (large, small))
    yield Figure(f"mean average precision {sizes}", at_large, at_small, 1 - 3 / at_small, "%", at_least=True)

    with Gallery(folder / "one.gallery") as gallery:
        gallery.teach(paths[0], "thing")
    program = [sys.executable, "-m", "viewmatch"]
    commands = [*program, "search", large.path, paths[0]], [*program, "recognize", gallery.path, paths[0]]

    def seconds(command: list) -> float:
        began = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        return time.perf_counter() - began

    searching, recognizing = np.mean([list(map(seconds, commands)) for _ in range(4)][1:], axis=0)
    yield Figure("start to first answer there / that of recognize", searching, recognizing, 3, "s")
    yield Figure(
        "peak memory there / 1,500 MB", peak_megabytes([*commands[0], *spread(paths, 16)]) * 1.048576, 1500, 1, "MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of public data")
    parser.add_argument("--large", type=int, nargs="?", const=50_000, metavar="N", help="needs 40 kB of disk for each")
    parser.add_argument("--no-peer", action="store_true", help="leave out the comparison with SIFT")
    options = parser.parse_args()
    pictures, asked = questions(options.data, ARCHIVES[0])
    cv2.setNumThreads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for figure in () if options.no_peer else beside_sift(pictures, asked, folder):
            print(figure, flush=True)
        Archive(folder / "small.index").index(pictures, jobs=1)
        for figure in among_many(options.data, asked, folder, options.large) if options.large else ():
            print(figure, flush=True)


if __name__ == "__main__":
    main()
