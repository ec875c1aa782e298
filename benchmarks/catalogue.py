"""The covers of `dvds` among 20,000 other textured views of full size."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.calibration.photographs import photographs
from benchmarks.staging import Stage, read_rgb
from benchmarks.timing import Figure, side_by_side
from benchmarks.workloads import taught
from viewmatch import Gallery, Lesson
from viewmatch.recognition.method import TAUGHT_SIDE
from viewmatch.recognition.robust import Robust

OTHERS = 20_000
SOURCES = "grocery", "paintings", "buildings", "belongings"


def made_up_covers(stage: Stage, count: int) -> Iterator[Lesson]:
    """Each has four pieces of other photographs, slanted and recoloured, so that few keypoints recur."""
    random, width, height = stage.random, TAUGHT_SIDE * 3 // 8, TAUGHT_SIDE // 2
    photos = [read_rgb(path) for name in SOURCES for path in sorted((stage.data / name).rglob("*.jpg"))]

    def piece() -> np.ndarray:
        photo = photos[random.integers(len(photos))]
        turn = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), random.uniform(0.6, 1.1))[:, :2]
        linear = turn @ np.diag([random.choice([-1, 1]) * random.uniform(0.6, 1.5), 1])
        middle = random.uniform(0.25, 0.75, 2) * photo.shape[1::-1]
        matrix = np.column_stack([linear, (width / 2, height / 2) - linear @ middle])
        return cv2.warpAffine(photo, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)[..., random.permutation(3)]

    for number in range(count):
        yield Lesson(np.vstack([np.hstack([piece(), piece()]) for _ in range(2)]), f"other {number}")


def among_many(stage: Stage, folder: Path) -> Iterator[Figure]:
    covers = [Lesson(picture, label) for label, picture in photographs(stage.data / "dvds").taught]
    taught(folder / "alone", covers).close()
    taught(folder / "many", covers).close()
    taught(folder / "many", made_up_covers(stage, OTHERS)).close()
    yield from compare_sizes(stage, folder)


def compare_sizes(stage: Stage, folder: Path) -> Iterator[Figure]:
    _, asked = photographs(stage.data / "dvds")
    with Gallery(folder / "alone") as alone, Gallery(folder / "many") as many:
        pictures, labels = [picture for _, picture in asked], {info.label for info in alone.labels()}
        times = side_by_side(pictures, many.recognize, alone.recognize, rounds=1, warm_up=pictures[:5])
        yield Figure(f"dvds among {len(many):,} views, median / alone", *np.median(times, axis=1), 3)
        yield Figure("the same, mean", *np.mean(times, axis=1), None)
        answers = [[(label, gallery.recognize(one).label) for label, one in asked] for gallery in (many, alone)]
        right = [100 * np.mean([given == label for label, given in rows if label in labels]) for rows in answers]
        wrong = [100 * np.mean([given not in (label, None) for label, given in rows]) for rows in answers]
        yield Figure("accepted / alone, less 2 points", right[0], right[1] - 2, 1, "%", at_least=True)
        yield Figure("wrong / 1%", wrong[0], 1, 1, "%")
        summary = len(Robust().describe(many.picture(len(many)), "object").summary)
        on_disk = (folder / "many").stat().st_size / len(many)
        yield Figure("a view's summary in memory / the view on disk", summary / 1000, on_disk / 1000, None, "kB")
