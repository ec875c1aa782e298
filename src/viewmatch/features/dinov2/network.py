"""From pixels to tokens: one for the whole picture, and one for each patch of 14×14 pixels."""

import threading
from collections.abc import Mapping
from functools import cache, lru_cache

import numpy as np
import onnxruntime
from PIL import Image

from viewmatch.arrays import Bytes, Floats
from viewmatch.features.dinov2.graph import WIDTH, transformer
from viewmatch.features.dinov2.weights import read_weights

PATCH = 14
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255
"""Of ImageNet's colours, by which the network's training pictures were normalised."""

_loading = threading.Lock()


class Network:
    """Any number of threads may call it at once. Each call takes one core, as with every other stage."""

    def __init__(self, weights: Mapping[str, Floats], quantized: bool = True) -> None:
        onnxruntime.disable_telemetry_events()  # For Windows, and for a program that imported it before we did.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(transformer(weights, quantized), options, ["CPUExecutionProvider"])
        projection = "embeddings.patch_embeddings.projection"
        self._projection = weights[f"{projection}.weight"].transpose(2, 3, 1, 0).reshape(-1, WIDTH)
        (positions,) = weights["embeddings.position_embeddings"]
        self._first = weights["embeddings.cls_token"][0] + positions[0]
        side = round(len(positions) ** 0.5)
        self._grid = (positions[1:] + weights[f"{projection}.bias"]).reshape(side, side, WIDTH)
        self._positions = lru_cache(16)(self._interpolate)

    def __call__(self, pixels: Bytes, rows: int, columns: int) -> tuple[Floats, Floats]:
        """The class token, and (rows × columns, WIDTH) of the patches, with the picture stretched to so many."""
        resized = Image.fromarray(pixels).resize((columns * PATCH, rows * PATCH), Image.Resampling.BICUBIC, None, 2)
        patches = ((np.asarray(resized) - MEAN) / DEVIATION).reshape(rows, PATCH, columns, -1).swapaxes(1, 2)
        embedded = patches.reshape(rows * columns, -1) @ self._projection + self._positions(rows, columns)
        ((tokens,),) = self._session.run(None, {"embedded": np.vstack([self._first, embedded])[None]})
        return tokens[0], tokens[1:]

    def _interpolate(self, rows: int, columns: int) -> Floats:
        down, across = (_bicubic(len(self._grid), count) for count in (rows, columns))
        return (across @ np.tensordot(down, self._grid, 1)).reshape(-1, WIDTH)


def network() -> Network:
    """The process's one copy, loaded on first use."""
    with _loading:
        return _network()


@cache
def _network() -> Network:
    return Network(read_weights())


def _bicubic(old: int, new: int) -> Floats:
    """(new, old): the resampling that the network was trained with. Pillow's has another kernel, and smooths."""
    places = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(places)[:, None] + np.arange(-1, 3)
    d = abs(taps - places[:, None])
    kernel = np.where(d <= 1, (1.25 * d - 2.25) * d**2 + 1, -0.75 * (((d - 5) * d + 8) * d - 4))
    return np.einsum("nt,nto->no", kernel, np.eye(old)[taps.clip(0, old - 1).astype(int)]).astype(np.float32)
