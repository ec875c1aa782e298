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

    def batch(self, rgb: np.ndarray) -> np.ndarray:
        pixels = (cv2.resize(rgb, (224, 224), interpolation=cv2.INTER_AREA) / 255 - (0.485, 0.456, 0.406)) / (
            0.229,
            0.224,
            0.225,
        )
        return np.float32(pixels.transpose(2, 0, 1)[None])

    def forward(self, batch: np.ndarray) -> np.ndarray:
        with self._torch.inference_mode():
            return self._model(pixel_values=self._torch.from_numpy(batch)).pooler_output[0].numpy()

    def _embed(self, rgb: np.ndarray) -> np.ndarray:
        embedding = self.forward(self.batch(rgb))
        return embedding / np.linalg.norm(embedding)


class SiftWithHomography:
    """RootSIFT with 1,000 keypoints. FLANN's votes pick five views, and the one with the most inliers wins."""

    def __init__(self, views: Sequence[np.ndarray]) -> None:
        self._sift = cv2.SIFT_create(1000)
        self._views = [self._describe(view) for view in views]
        self._owners = np.concatenate([np.full(len(places), view) for view, (places, _) in enumerate(self._views)])
        self._descriptors = np.concatenate([descriptors for _, descriptors in self._views])
        self._index = cv2.flann_Index(self._descriptors, {"algorithm": 1, "trees": 4})

    def __call__(self, rgb: np.ndarray) -> int | None:
        places, descriptors = self._describe(rgb)
        if len(places) < 4:
            return None
        nearest, squares = self._index.knnSearch(descriptors, 2, params={"checks": 32})
        votes = Counter(self._owners[nearest[squares[:, 0] < 0.9**2 * squares[:, 1], 0]].tolist())
        return max(
            (view for view, _ in votes.most_common(5)),
            key=lambda view: self._inliers(view, places, descriptors),
            default=None,
        )

    def _inliers(self, view: int, places: np.ndarray, descriptors: np.ndarray) -> int:
        known_places, known = self._views[view]
        pairs = cv2.BFMatcher().knnMatch(known, descriptors, 2)
        rows = np.array([(a.queryIdx, a.trainIdx) for a, b in pairs if a.distance < 0.8 * b.distance]).reshape(-1, 2)
        if len(rows) < 4:
            return 0
        inliers = cv2.findHomography(known_places[rows[:, 0]], places[rows[:, 1]], cv2.USAC_MAGSAC, 4)[1]
        return 0 if inliers is None else int(inliers.sum())

    def _describe(self, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keypoints, descriptors = self._sift.detectAndCompute(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None)
        descriptors = np.empty((0, 128), np.float32) if descriptors is None else descriptors
        return np.float32([one.pt for one in keypoints]), np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True))
