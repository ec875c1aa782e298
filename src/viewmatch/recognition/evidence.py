"""What verification finds, and what it is asked."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.verification.photometric import Support

Likeness = Callable[[int], dict[str, float]]
"""What the proposers' descriptors of the whole picture say of a view."""


class Measurements(NamedTuple):
    """Of one view on one picture. More is better, and what was not measured is 0."""

    # Of an object's pixels. `Photometric` describes the first nine.
    structure: float = 0.0
    amount: float = 0.0
    hue: float = 0.0
    colour: float = 0.0
    closeness: float = 0.0
    consistency: float = 0.0
    agreement: float = 0.0
    closure: float = 0.0
    printed: float = 0.0
    light: float = 0.0
    """Less, the more its colours have changed before a backdrop that has not."""
    coloured: float = 0.0
    """1 if both have colours to compare."""
    middle: float = 0.0
    """Less, the more only the rim of an uncut view agrees."""
    rigidity: float = 0.0
    copy: float = 0.0

    # Of an object as the subject of the whole picture.
    overlap: float = 0.0
    """Of the two foregrounds."""
    plainness: float = 0.0
    """From 0 to 1: how far both have a plain backdrop around the thing, without which `overlap` says little."""
    prominence: float = 0.0
    """Less, the more something else stands out."""
    histogram: float = 0.0
    """The likeness of the receptive field histograms."""

    # Of objects and places alike.
    inliers: float = 0.0
    """The logarithm of the number of keypoints that correspond."""
    embedding: float = 0.0
    """The likeness of the foregrounds by the network of the method `learned`."""

    # Of a place. The last two depend on the other views.
    patches: float = 0.0
    """The logarithm of the share of the view's patches that are found and move together."""
    layout: float = 0.0
    """The correlation of the coarse layouts."""
    asymmetry: float = 0.0
    """Less, the more patches the picture has in common with its own mirror image, as a corridor does."""
    rarity: float = 0.0
    """Less, the more patches other places have in common with the picture."""
    continuity: float = 0.0
    """How far the views on both sides of it in pose fit better than the general run of views."""

    # Of an object's contour, in a search. `contour.MEASUREMENTS` describes all but the last.
    edges: float = 0.0
    edgels: float = 0.0
    enclosure: float = 0.0
    intricacy: float = 0.0
    contrast: float = 0.0
    surface: float = 0.0
    tint: float = 0.0
    pattern: float = 0.0
    kept_pattern: float = 0.0
    grain: float = 0.0
    visible: float = 0.0
    resolution: float = 0.0
    standing: float = 0.0
    lead: float = 0.0
    """How far the log odds by those measurements are above what its label reaches by chance in this frame."""


class Evidence(NamedTuple):
    hypothesis: Hypothesis
    """As verification has refined it."""
    label: str
    measured: Measurements
    support: Support | None = None


class Verification(Protocol):
    """The work on one picture. It keeps what it has found, so no stage repeats another's."""

    def verify(self, hypotheses: Sequence[Hypothesis], finalists: int, everywhere: bool) -> list[Evidence]:
        """All evidence so far, after screening these hypotheses and examining the best `finalists` closely."""

    def usual(self, evidence: Evidence) -> Measurements | None:
        """How well this view matches the other views of its label, if it has any."""


class Verifier(Protocol):
    """A frozen dataclass of settings."""

    @property
    def key(self) -> str:
        """Names what `describe` returns, with a version."""

    def describe(self, view: Features) -> bytes:
        """What the gallery keeps as the view's detail."""

    def begin(self, query: Query, likeness: Likeness) -> Verification: ...
