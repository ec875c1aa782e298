"""Inspection against eight good views, beside the nearest patches of DINOv2-small in PyTorch."""

import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from benchmarks.calibration.parts import photographed
from benchmarks.staging import Stage
from benchmarks.timing import Figure, side_by_side
from benchmarks.workloads import taught
from viewmatch import Gallery, Lesson
from viewmatch.evaluation.roc import roc_curve

SETS = ("juice", "cookies")
SIDE = 336


class NearestPatches:
    """As AnomalyDINO (Damm et al. 2025): the mean cosine distance of the worst 1% of the patches to any good one.

    The picture is stretched to a square, and nothing is masked or augmented. Needs the extra `neural-peer`.
    """

    def __init__(self, views: Sequence[np.ndarray]) -> None:
        import torch
        from transformers import AutoModel

        torch.set_num_threads(1)
        self._torch, self._model = torch, AutoModel.from_pretrained("facebook/dinov2-small").eval()
        self._known = np.concatenate([self._patches(view) for view in views])

    def __call__(self, rgb: np.ndarray) -> float:
        distances = 1 - (self._patches(rgb) @ self._known.T).max(axis=1)
        return float(np.sort(distances)[-round(len(distances) / 100) :].mean())

    def _patches(self, rgb: np.ndarray) -> np.ndarray:
        square = cv2.resize(rgb, (SIDE, SIDE), interpolation=cv2.INTER_AREA) / 255
        batch = np.float32((square - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).transpose(2, 0, 1)[None]
        with self._torch.inference_mode():
            tokens = self._model(pixel_values=self._torch.from_numpy(batch)).last_hidden_state[0, 1:].numpy()
        return tokens / np.linalg.norm(tokens, axis=1, keepdims=True)


def inspection(stage: Stage, folder: Path) -> Iterator[Figure]:
    if missing := [name for name in ("torch", "transformers") if not find_spec(name)]:
        print(f"inspection: skipped without {missing[0]}; install the extra neural-peer", file=sys.stderr)
        return
    for name in SETS:
        parts = photographed(stage.data / name)
        with taught(folder / f"{name}.gallery", (Lesson(view, name) for view in parts.taught)) as gallery:
            yield from _compared(name, gallery, NearestPatches(parts.taught), parts.good, parts.defective)


def _compared(name: str, gallery: Gallery, peer: NearestPatches, good: list, defective: list) -> Iterator[Figure]:
    """Both start from decoded pixels, and ours includes finding the part."""
    pictures, scores = good + defective, np.zeros((2, len(good) + len(defective)))

    def ours(number: int) -> None:
        deviation = gallery.inspect(pictures[number]).deviation
        scores[0, number] = np.inf if deviation is None else deviation

    def theirs(number: int) -> None:
        scores[1, number] = peer(pictures[number])

    times = side_by_side(range(len(pictures)), ours, theirs, rounds=1, warm_up=[0, len(good)])
    yield Figure(f"inspecting {name}, mean / DINOv2-small's nearest patches", *times.mean(axis=1), 0.1)
    is_defective = np.arange(len(pictures)) >= len(good)
    yield Figure(
        f"AUROC on {name} / theirs", *(100 * roc_curve(row, is_defective).integral for row in scores), None, "%"
    )
