"""What people use today, set up as their documentation suggests."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

_ORB, _SIFT = cv2.ORB_create(), cv2.SIFT_create()


def hue_saturation_histogram(rgb: np.ndarray) -> np.ndarray:
    return cv2.calcHist([cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)], [0, 1], None, [30, 32], [0, 180, 0, 256])


def orb_extraction(rgb: np.ndarray) -> np.ndarray | None:
    return _ORB.detectAndCompute(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None)[1]


def sift_extraction(rgb: np.ndarray) -> np.ndarray | None:
    return _SIFT.detectAndCompute(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None)[1]


class SiftWithFlann:
    """The view with the most matches that pass Lowe's ratio test."""

    def __init__(self, views: Sequence[np.ndarray]) -> None:
        described = [(view, found) for view, found in enumerate(map(sift_extraction, views)) if found is not None]
        self._owners = np.concatenate([np.full(len(found), view) for view, found in described])
        self._descriptors = np.concatenate([found for _, found in described])
        self._index = cv2.flann_Index(self._descriptors, {"algorithm": 1, "trees": 4})

    def __call__(self, rgb: np.ndarray) -> int | None:
        if (found := sift_extraction(rgb)) is None:
            return None
        nearest, squares = self._index.knnSearch(found, 2, params={"checks": 32})
        votes = Counter(self._owners[nearest[squares[:, 0] < 0.8**2 * squares[:, 1], 0]].tolist())
        return max(votes, key=votes.__getitem__, default=None)


class Dinov2:
    """The view with the nearest embedding. Needs the extra `neural-peer`."""

    def __init__(self, views: Sequence[np.ndarray]) -> None:
        import torch
        from transformers import AutoModel

        torch.set_num_threads(1)
        self._torch, self._model = torch, AutoModel.from_pretrained("facebook/dinov2-small").eval()
        self._views = np.array([self._embed(view) for view in views])

    def __call__(self, rgb: np.ndarray) -> int:
        return int(np.argmax(self._views @ self._embed(rgb)))

    def _embed(self, rgb: np.ndarray) -> np.ndarray:
        pixels = (cv2.resize(rgb, (224, 224), interpolation=cv2.INTER_AREA) / 255 - (0.485, 0.456, 0.406)) / (
            0.229,
            0.224,
            0.225,
        )
        with self._torch.inference_mode():
            batch = self._torch.from_numpy(np.float32(pixels.transpose(2, 0, 1)[None]))
            embedding = self._model(pixel_values=batch).pooler_output[0].numpy()
        return embedding / np.linalg.norm(embedding)
