"""What a gallery asks of a method, and what a method may ask of a gallery."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple, Protocol

from viewmatch.media.picture import Picture
from viewmatch.recognition.results import Match, Pose

Kind = Literal["object", "scene"]

TAUGHT_SIDE = 384
"""The longest side, in pixels, at which a gallery keeps a view."""


class View(NamedTuple):
    """A taught view without its pixels. A gallery never uses an id twice."""

    id: int
    label: str
    kind: Kind
    pose: Pose | None


class Descriptor(NamedTuple):
    """What a gallery caches about a view: plain array bytes, never pickles."""

    summary: bytes
    """Held in memory for every view."""
    detail: bytes = b""
    """Read only for the views that a query comes close to."""


class ViewSource(Protocol):
    """The gallery as a matcher sees it. Any thread may call it; it keeps nothing, so a matcher caches what it reads."""

    def details(self, views: Sequence[int]) -> list[bytes]: ...

    def picture(self, view: int) -> Picture: ...


class Matcher(Protocol):
    """A method's memory of one gallery.

    Many threads may query it at once. The gallery lets `add` and `remove` run only while nothing else does. A view
    with a new label or pose is removed and added again.
    """

    def add(self, views: Sequence[View], summaries: Sequence[bytes]) -> None: ...

    def remove(self, views: Collection[int]) -> None: ...

    def recognize(self, picture: Picture, top: int, exclude: Collection[int] = ()) -> Match:
        """The `top` closest labels, as if the views in `exclude` had never been taught.

        The match names its first candidate, if it has one: the gallery applies the threshold for "unknown".
        """
        ...


class Method(Protocol):
    """A choice at each stage of the pipeline. Methods are frozen dataclasses: equal settings share one matcher."""

    @property
    def key(self) -> str:
        """Names the descriptor with its settings and version. Measures that share a descriptor share a key."""
        ...

    def describe(self, picture: Picture, kind: Kind) -> Descriptor: ...

    def matcher(self, source: ViewSource) -> Matcher: ...
