"""What a proposer is asked, and what it answers."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from viewmatch.arrays import Doubles
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.search import Search
from viewmatch.recognition.views import ViewIndex

Regions = Callable[[int], Doubles | None]
"""Where in an uncropped view the thing is, if that is known: the 2×3 map of an ellipse around it to the unit circle."""


class Hypothesis(NamedTuple):
    view: int
    matrix: Doubles
    """3×3, from the view's own coordinates into the picture. For an object they are those of its cut-out."""
    exact: bool = False
    """Whether every pixel there is the view's own, so that nothing is left to refine."""


class Query(NamedTuple):
    features: Features
    views: ViewIndex
    exclude: Collection[int] = ()
    search: Search | None = None
    """None where the question is what the picture as a whole shows."""
    closer: bool = False
    """Whether this is a second look at the whole: for something small, or for what a narrow search has missed."""
    leads: Sequence[Hypothesis] = ()
    """In a second round, the likeliest of the first."""
    regions: Regions | None = None
    """For verification, once a proposer has offered them."""
    glance: bool = False
    """Whether this is a quick first try, which counts only if it leaves no doubt."""


class Proposal(NamedTuple):
    hypotheses: Sequence[Hypothesis] = ()
    measure: Callable[[Hypothesis], Mapping[str, float]] | None = None
    """What the proposer's own features say of any hypothesis, whoever proposed it, as named measurements."""
    regions: Regions | None = None


class ProposerIndex(Protocol):
    """Many threads may call `propose` at once; `add` and `remove` run only while nothing else does."""

    def add(self, views: Sequence[int], descriptors: Sequence[bytes]) -> None: ...

    def remove(self, views: Collection[int]) -> None: ...

    def propose(self, query: Query) -> Proposal: ...


class Proposer(Protocol):
    """A frozen dataclass of settings."""

    @property
    def key(self) -> str:
        """Names what `describe` returns, with a version."""

    def describe(self, view: Features) -> bytes: ...

    def index(self) -> ProposerIndex: ...
