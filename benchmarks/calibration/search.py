"""The confidence of a hit of `search`, from two archives of public sets: `python -m benchmarks.calibration.search`."""

import csv
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.calibration.logistic import fit_logistic, save
from viewmatch.archive import Archive
from viewmatch.archive.archive import QUERY_SIDE
from viewmatch.archive.query import Sought
from viewmatch.archive.searching import Catalogue, QueryRun
from viewmatch.archive.store import IndexFile
from viewmatch.media.picture import Box
from viewmatch.media.reading import read_picture
from viewmatch.media.transform import trim
from viewmatch.recognition.logistic import fitted

ARCHIVES = (
    ("dvds", "paintings", "beers", "buildings", "catalogue", "boards"),
    ("grocery", "tabletop", "shelves", "months", "belongings", "set-cards", "look-alikes", "perspective"),
)
"""The pictures that a set asks about are archived, and a taught picture of each label is a query."""
QUERIES_OF_A_SET, TOP, ROUNDS = 25, 50, 2


class Question(NamedTuple):
    set: str
    path: Path
    box: Box | None
    relevant: set[Path]


def questions(data: Path, sets: Sequence[str], most: int = QUERIES_OF_A_SET) -> tuple[list[Path], list[Question]]:
    """The pictures of one archive, and its queries."""
    pictures, asked = {}, []
    for name in sets:
        taught, shown = (_rows((data / name).resolve(), part) for part in ("teach", "test"))
        pictures |= dict.fromkeys(row["path"] for row in shown)
        labels = {row["label"] for row in shown}
        firsts = [row for row in {row["label"]: row for row in reversed(taught)}.values() if row["label"] in labels]
        for number in np.random.default_rng(1).permutation(len(firsts))[:most]:
            row = firsts[number]
            box = Box(*(float(row[key]) for key in Box._fields)) if row.get("left") else None
            asked.append(Question(name, row["path"], box, {r["path"] for r in shown if r["label"] == row["label"]}))
    return list(pictures), asked


def _rows(folder: Path, part: str) -> list[dict]:
    if not (folder / f"{part}.csv").exists():
        return [{"path": path, "label": path.parent.name} for path in sorted((folder / part).glob("*/*.jpg"))]
    with (folder / f"{part}.csv").open(newline="") as file:
        return [row | {"path": (folder / row["path"]).resolve()} for row in csv.DictReader(file)]


def average_precision(right: Sequence[bool], relevant: int) -> float:
    ranks = np.flatnonzero(right) + 1
    return float(np.sum(np.arange(1, len(ranks) + 1) / ranks) / relevant)


def verified(index: Path, asked: Sequence[Question]) -> Iterator[tuple[Question, list[dict], list[bool]]]:
    """The terms of each picture that a query verifies, and whether it is a right one."""
    with IndexFile(index).reading() as transaction:
        catalogue = Catalogue(transaction)
        for question in asked:
            sought = Sought(trim(read_picture(question.path, box=question.box, side=QUERY_SIDE)))
            found = QueryRun(catalogue, transaction, sought).run(TOP)
            right = [Path(transaction.file_of(each.best)[0]) in question.relevant for each in found]
            yield question, [each.verdict.terms for each in found], right


def calibrate(data: Path) -> None:
    """A search verifies what the present weights let it, so the fit is made twice."""
    with tempfile.TemporaryDirectory() as folder:
        archives = []
        for number, sets in enumerate(ARCHIVES):
            pictures, asked = questions(data, sets)
            Archive(index := Path(folder, f"{number}.index")).index(pictures, jobs=1)
            archives.append((index, asked))
        for _ in range(ROUNDS):
            answers = [answer for archive in archives for answer in verified(*archive)]
            terms = {name: np.array([row[name] for _, rows, _ in answers for row in rows]) for name in answers[0][1][0]}
            right = np.concatenate([flags for _, _, flags in answers])
            sets = np.array([question.set for question, rows, _ in answers for _ in rows])
            _, kinds, counts = np.unique(sets, return_inverse=True, return_counts=True)
            weights = 1 / counts[kinds]
            save("search", {"hit": fit_logistic(terms, right, weights)})
            fitted.cache_clear()
    print("search, each set under a fit that left it out: mean average precision; right hits and wrong ones at 0.8")
    for name in dict.fromkeys(sets.tolist()):
        model, precisions, sure = fit_logistic(terms, right, weights * (sets != name)), [], []
        for question, rows, flags in (answer for answer in answers if answer[0].set == name):
            chances = np.array([model.probability(row) for row in rows])
            precisions.append(average_precision(np.array(flags)[np.argsort(-chances)], len(question.relevant)))
            sure += np.array(flags)[chances >= 0.8].tolist()
        print(f"{name:14}{100 * np.mean(precisions):6.1f}{sum(sure):6}{len(sure) - sum(sure):6}")


if __name__ == "__main__":
    calibrate(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
