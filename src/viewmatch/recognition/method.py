"""The interfaces between a gallery and a method."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple, Protocol, Self

from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.results import Detection, Explanation, Match, Pose
from viewmatch.recognition.search import Search

Kind = Literal["object", "scene"]

TAUGHT_SIDE = 384
"""The longest side, in pixels, at which a gallery keeps a view."""


class Zone(NamedTuple):
    """A named region of a fixed camera, in pixels of its frame."""

    name: str
    box: Box
    frame_size: tuple[int, int]
    """Width and height."""


class ViewCamera(NamedTuple):
    """The pinhole camera of a rendered view. A point `p` of the mesh lies at `rotation @ p + translation` before it."""

    rotation: tuple[tuple[float, ...], ...]
    translation: tuple[float, ...]
    focal: float
    centre: tuple[float, float]
    """The principal point, in the coordinates of a `Picture`, which run along pixel edges."""


class _ViewTuple(NamedTuple):
    id: int
    label: str
    kind: Kind
    pose: Pose | None


class View(_ViewTuple):
    """A taught view without its pixels. A gallery never uses an id twice.

    It unpacks as `(id, label, kind, pose)`. As in `os.stat_result`, the other fields are reached by name only.
    """

    size: float | None = None
    """The width of a flat thing, in millimetres."""
    point: tuple[float, ...] | None = None
    """A marked point: x and y in pixels of the kept picture or, for a mesh, x, y and z in its coordinates."""
    zone: Zone | None = None
    frame_copy: str | None = None
    """The key of a coarse copy of the zone's whole frame."""
    mesh: str | None = None
    """The key of the mesh that this view was rendered from."""
    camera: ViewCamera | None = None
    """The camera that rendered the mesh, in pixels of the stored picture."""

    def __new__(cls, id: int, label: str, kind: Kind, pose: Pose | None, **extras: Any) -> Self:
        view = tuple.__new__(cls, (id, label, kind, pose))
        for name, value in extras.items():
            if name not in View.__annotations__:
                raise TypeError(f"a view has no field {name!r}")
            if value is not None:
                setattr(view, name, value)
        return view

    @property
    def extras(self) -> dict[str, Any]:
        """The fields beyond the tuple that are set."""
        return dict(vars(self))

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | self.extras | changes)

    def __eq__(self, other: object) -> bool:
        return tuple(self) == other if not isinstance(other, View) else (*self, self.extras) == (*other, other.extras)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"View({', '.join(f'{name}={value!r}' for name, value in (self._asdict() | self.extras).items())})"


class Descriptor(NamedTuple):
    """What a gallery caches about a view: plain array bytes, never pickles."""

    summary: bytes
    """Held in memory for every view."""
    detail: bytes = b""
    """Read only for the views that a query comes close to."""


class ViewSource(Protocol):
    """The gallery as a matcher sees it. It is thread-safe and has no cache, so a matcher caches what it reads."""

    def details(self, views: Sequence[int]) -> list[bytes]: ...

    def picture(self, view: int) -> Picture: ...

    def mesh(self, key: str) -> bytes:
        """The bytes that were taught, by a view's `mesh`. Equal keys mean equal bytes."""
        ...

    def frame_copy(self, key: str) -> Picture:
        """The coarse copy of a zone's frame, by a view's `frame_copy`."""
        ...


class Matcher(Protocol):
    """A method's index of one gallery.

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


class Locator(Matcher, Protocol):
    """A matcher that can also find things in a frame. A method whose matcher cannot still serves `recognize`."""

    def locate(self, picture: Picture, search: Search) -> list[Detection]:
        """The detections, the most confident first."""
        ...

    def explain(self, picture: Picture, search: Search, top: int) -> Explanation:
        """The result of `locate`, and the `top` best candidates that the same search rejected."""
        ...


class Method(Protocol):
    """A choice at each stage of the pipeline. Methods are frozen dataclasses: equal settings share one matcher."""

    @property
    def key(self) -> str:
        """Names the descriptor with its settings and version. Measures that share a descriptor share a key."""
        ...

    def describe(self, picture: Picture, kind: Kind) -> Descriptor: ...

    def matcher(self, source: ViewSource) -> Matcher: ...
