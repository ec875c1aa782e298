"""The measurements that verification produces, and the interface of a verifier."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from viewmatch.recognition.extraction import Features
from viewmatch.recognition.proposers.protocol import Hypothesis, Query
from viewmatch.verification.photometric import Support

Likeness = Callable[[int], dict[str, float]]
"""Gives the similarity of a view to the whole picture by the proposers' global descriptors."""


class Measurements(NamedTuple):
    """The measurements of one view on one picture. Higher is better, and anything not measured is 0."""

    # From an object's pixels. `Photometric` describes the first ten.
    structure: float = 0.0
    amount: float = 0.0
    hue: float = 0.0
    colour: float = 0.0
    closeness: float = 0.0
    consistency: float = 0.0
    agreement: float = 0.0
    closure: float = 0.0
    printed: float = 0.0
    clash: float = 0.0
    light: float = 0.0
    """A penalty for a change of the object's colours that an unchanged backdrop shows not to be due to the light."""
    grey_cutout: float = 0.0
    """1 if there are no colours to compare and the view is segmented, so that its outline has to stand in."""
    middle: float = 0.0
    """A penalty for an unsegmented view that agrees better at its border than at its centre."""
    copy: float = 0.0

    # For an object that is the subject of the whole picture.
    overlap: float = 0.0
    """The intersection over union of the two foregrounds."""
    plainness: float = 0.0
    """From 0 to 1: how plain both backdrops are. `overlap` is reliable only on plain backdrops."""
    prominence: float = 0.0
    """A penalty for saliency outside the matched object."""
    histogram: float = 0.0
    """The similarity of the receptive field histograms."""

    # For both objects and places.
    inliers: float = 0.0
    """The logarithm of the number of keypoints that correspond."""
    embedding: float = 0.0
    """The similarity of the foregrounds by the network of the method `learned`."""

    # For a place. The last two depend on the other views.
    patches: float = 0.0
    """The logarithm of the share of the view's patches that have coherent matches."""
    layout: float = 0.0
    """The correlation of the coarse layouts."""
    asymmetry: float = 0.0
    """A penalty for a picture that shares many patches with its own mirror image, as a corridor does."""
    rarity: float = 0.0
    """A penalty for patches that the picture shares with other places."""
    continuity: float = 0.0
    """How much better the view's neighbours on both sides in pose fit than views do in general."""

    # From an object's contour, in a search. `contour.MEASUREMENTS` describes all but the last.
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
    """The contour's log odds, minus those that its label reaches by chance in this frame."""


class Evidence(NamedTuple):
    hypothesis: Hypothesis
    """The hypothesis after refinement."""
    label: str
    measured: Measurements
    support: Support | None = None


class Verification(Protocol):
    """The verification of one picture. It keeps its results, so that no stage repeats the work of another."""

    def verify(self, hypotheses: Sequence[Hypothesis], finalists: int, everywhere: bool) -> list[Evidence]:
        """All evidence so far, after screening these hypotheses and examining the best `finalists` closely."""

    def usual(self, evidence: Evidence) -> Measurements | None:
        """How well this view matches the other views of its label, if it has any."""


class Verifier(Protocol):
    """A frozen dataclass of settings."""

    @property
    def key(self) -> str:
        """A name and version for the format that `describe` returns."""

    def describe(self, view: Features) -> bytes:
        """The bytes that the gallery stores as the view's `Descriptor.detail`."""

    def begin(self, query: Query, likeness: Likeness) -> Verification: ...
