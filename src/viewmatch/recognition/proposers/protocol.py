"""The interface of a proposer: queries and hypotheses."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from viewmatch.arrays import Doubles
from viewmatch.features.cutout import Cutout
from viewmatch.features.figure import figure_of
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.search import Search
from viewmatch.recognition.views import ViewIndex


class Hypothesis(NamedTuple):
    view: int
    matrix: Doubles
    """3×3, from the view's own coordinates into the picture. For an object they are those of its cut-out."""
    votes: float = 0.0
    """The support of the keypoints that proposed it."""
    exact: bool = False
    """Whether every pixel equals the view's, so that no refinement is needed."""
    region: Doubles | None = None
    """The region of its keypoints in an unsegmented view: the 2×3 map from an ellipse to the unit circle."""


class Query(NamedTuple):
    features: Features
    views: ViewIndex
    exclude: frozenset[int] = frozenset()
    search: Search | None = None
    """The ranges and labels of a search of the whole frame. None where the picture is taken to be of one thing."""

    def cutout(self, view: int) -> Cutout:
        """The view's cut-out. A search segments it if possible, since the object may have any angle and background."""
        cutout = self.views.appearances([view], self.exclude)[0].cutout
        return figure_of(cutout) if self.search else cutout


class ProposerIndex(Protocol):
    """Many threads may ask at once; `add` and `remove` run only while nothing else does."""

    def add(self, views: Sequence[int], descriptors: Sequence[bytes]) -> None: ...

    def remove(self, views: Collection[int]) -> None: ...

    def propose(self, query: Query) -> list[Hypothesis]:
        """The hypotheses, the likeliest first."""

    def likeness(self, query: Query, view: int) -> dict[str, float]:
        """The similarity of any view to the whole picture by this descriptor, as fields of `Measurements`."""
        return {}


class Proposer(Protocol):
    """A frozen dataclass of settings."""

    @property
    def key(self) -> str:
        """A name and version for the format that `describe` returns."""

    def describe(self, view: Features) -> bytes: ...

    def index(self) -> ProposerIndex: ...
