"""What verification finds, and what it is asked."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, Query

Measure = Callable[[Hypothesis], Mapping[str, float]]


class Evidence(NamedTuple):
    hypothesis: Hypothesis
    """As verification has refined it."""
    label: str
    measurements: Mapping[str, float]


class Verifier(Protocol):
    """A frozen dataclass of settings."""

    @property
    def key(self) -> str:
        """Names what `describe` returns, with a version."""

    def describe(self, view: Features) -> bytes:
        """What the gallery keeps as the view's detail."""

    def screen(self, query: Query, hypotheses: Sequence[Hypothesis], measure: Measure) -> list[Evidence]:
        """A quick look at many: those that deserve more, the likeliest first. `measure` is what the proposers say."""

    def verify(self, query: Query, screened: Sequence[Evidence], measure: Measure) -> list[Evidence]:
        """A close look at the best of those."""
