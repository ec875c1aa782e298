"""The network's embedding of a picture, and which of its patches are foreground."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch.arrays import Bytes, Floats
from viewmatch.errors import ViewmatchError
from viewmatch.matching.approximate import BinaryCodes
from viewmatch.recognition.extraction import Features

WORDS = 16
"""The 64-bit words in the code of a patch, which takes a twelfth of the size of its token."""
_CODES = BinaryCodes(8 * WORDS)
_GRID = struct.Struct("<2I")


class Patches(NamedTuple):
    """A grid of patches, row by row."""

    rows: int
    columns: int
    codes: NDArray[np.uint64]
    """(WORDS, patches)"""
    foreground: Floats
    """The foreground weight of each patch. The weights sum to 1."""

    @property
    def places(self) -> Floats:
        """(patches, 2): their centres, as shares of the picture's width and height."""
        down, across = np.divmod(np.arange(self.rows * self.columns), self.columns)
        return np.column_stack([(across + 0.5) / self.columns, (down + 0.5) / self.rows]).astype(np.float32)

    def packed(self) -> bytes:
        return _GRID.pack(self.rows, self.columns) + self.codes.tobytes() + self.foreground.tobytes()

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        rows, columns = _GRID.unpack_from(data)
        codes = np.frombuffer(data, np.uint64, WORDS * rows * columns, _GRID.size).reshape(WORDS, -1)
        return cls(rows, columns, codes.copy(), np.frombuffer(data, np.float32, -1, _GRID.size + codes.nbytes).copy())


class Embedding(NamedTuple):
    token: Floats
    """The class token, of length 1."""
    patches: Patches


@dataclass(frozen=True)
class Dinov2:
    patches: int = 256
    """The approximate number of patches, in a grid of the picture's shape."""
    border_matches: int = 8
    """A patch is backdrop if it resembles this many border patches. The object itself may touch a few."""
    centred: bool = False
    """Whether to subtract the mean token, which holds what all patches share, such as night-time lighting."""

    @property
    def key(self) -> str:
        return f"dinov2-small-1-{self.patches}-{self.border_matches}" + "-centred" * self.centred

    def __call__(self, features: Features) -> Embedding:
        picture = features.picture
        rows = int(np.clip(round((self.patches * features.height / features.width) ** 0.5), 4, self.patches // 4))
        columns = round(self.patches / rows)
        token, tokens = features.extracted(_tokens, rows, columns)
        tokens = tokens - tokens.mean(axis=0) if self.centred else tokens
        tokens = tokens / np.linalg.norm(tokens, axis=1, keepdims=True)
        foreground = self._unlike_the_border(tokens, rows, columns)
        if picture.mask is not None:
            mask = Image.fromarray(picture.mask.astype(np.float32)).resize((columns, rows), Image.Resampling.BOX)
            foreground = np.asarray(mask).ravel()
        foreground = foreground + np.float32(1e-9)
        codes = np.ascontiguousarray(_CODES.signature(tokens).view(np.uint64).T)
        return Embedding(token / np.linalg.norm(token), Patches(rows, columns, codes, foreground / foreground.sum()))

    def _unlike_the_border(self, tokens: Floats, rows: int, columns: int) -> Floats:
        border = np.pad(np.zeros((rows - 2, columns - 2), np.bool_), 1, constant_values=True).ravel()
        backdrop = np.sort(tokens @ tokens[border].T)[:, -self.border_matches :].mean(axis=1)
        return (backdrop.max() - backdrop) ** 2


def _tokens(rows: int, columns: int, features: Features) -> tuple[Floats, Floats]:
    return load_network()(features.picture.pixels, rows, columns)


def load_network() -> Callable[[Bytes, int, int], tuple[Floats, Floats]]:
    """Load the network. The packages of the extra `learned` are imported only here."""
    try:
        from viewmatch.features.dinov2.network import network
    except ImportError as error:
        raise ViewmatchError(
            f"the method learned needs the extra `learned`, as {error.name or 'a library'} is missing: "
            "pip install 'viewmatch[learned]', or '.[learned]' in a checkout"
        ) from error
    return network()
