"""A method's matcher, kept in step with a gallery file that any thread or process may change."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from viewmatch.errors import GalleryError
from viewmatch.gallery import caches, changes
from viewmatch.gallery.database import Database, Unwritable
from viewmatch.gallery.read_write_lock import ReadWriteLock
from viewmatch.gallery.store import MissingView, Store
from viewmatch.gallery.threads import one_blas_thread
from viewmatch.media.picture import Picture
from viewmatch.memory import without_collecting
from viewmatch.recognition.method import Descriptor, Kind, Matcher, Method, View

if TYPE_CHECKING:
    from viewmatch.recognition.zones import ZoneMatcher

Result = TypeVar("Result")

SAVED_TOGETHER = 256
"""New descriptors are cached in batches of this many, so an interrupted first use is not wasted."""


class Follower:
    """Owns one matcher, and reads views from the file for it. The views of zones go to the matcher `zones` instead."""

    def __init__(self, database: Database, method: Method) -> None:
        self._database = database
        self._store = Store(database)
        self._method = method
        self._key = method.key
        self._lock = ReadWriteLock()
        self._start_over()

    def ask(self, question: Callable[[Any], Result], of_zones: Callable[[], Result] | None = None) -> Result:
        """Call `question` with the matcher, after updating it with every change that was made before this call.

        If the gallery has nothing but zones, `of_zones` is called instead.
        """
        with one_blas_thread():
            while True:
                latest = changes.latest(self._database)
                try:
                    if latest != self._position:
                        self._catch_up()
                    with self._lock.reading():
                        if self._kinds:
                            return question(self._matcher)
                        if self.zones and self.zones.views:
                            if of_zones is None:
                                raise GalleryError(f"{self._database.name} has only zones; ask with recognize or watch")
                            return of_zones()
                        if self._position is not None or latest is None:
                            raise GalleryError(f"{self._database.name} has no views; teach it something first")
                except MissingView:
                    # A view was forgotten during the query. The next attempt reads that from the change log.
                    if changes.latest(self._database) == latest:
                        raise

    def picture(self, view: int) -> Picture:
        return self._store.picture(int(view))

    def mesh(self, key: str) -> bytes:
        return self._store.mesh(key)

    def frame_copy(self, key: str) -> Picture:
        return self._store.frame_copy(key)

    def details(self, views: Sequence[int]) -> list[bytes]:
        found = caches.details(self._database, self._key, [int(view) for view in views])
        return [found[view] if view in found else self._unsaved_detail(int(view)) for view in views]

    def _unsaved_detail(self, view: int) -> bytes:
        if view not in self._unsaved_details:  # The cache has been dropped to make room for another.
            self._unsaved_details[view] = self._method.describe(self.picture(view), self._kinds[view]).detail
        return self._unsaved_details[view]

    def _start_over(self) -> None:
        self._position: changes.Position | None = None
        self._kinds: dict[int, Kind] = {}
        self._unsaved_details: dict[int, bytes] = {}
        self.zones: ZoneMatcher | None = None
        self._matcher: Matcher = self._method.matcher(self)

    def _catch_up(self) -> None:
        with self._lock.writing():
            try:
                if self._position and (news := changes.since(self._database, self._position)):
                    self._apply(news[0])
                    self._position = news[1]
                else:
                    self._load()
            except BaseException:
                self._start_over()  # The matcher may hold half of a change.
                raise

    def _load(self) -> None:
        self._start_over()
        # The position is read first. A change during the loading is then applied twice, which does no harm.
        position = changes.latest(self._database)
        with ExitStack() as pause:
            pause.enter_context(without_collecting())
            for views, cached in caches.all_summaries(self._database, self._key):
                if None in cached:  # Describing views can take minutes, which is too long for the program's garbage.
                    pause.close()
                self._add(views, cached)
        self._position = position

    def _apply(self, changed: set[int]) -> None:
        if self.zones and not changed.isdisjoint(self.zones.views):
            self.zones.remove(changed)
        if known := [view for view in changed if view in self._kinds]:
            self._matcher.remove(known)
        for view in known:
            del self._kinds[view]
            self._unsaved_details.pop(view, None)
        self._add(*caches.summaries(self._database, self._key, changed))

    def _add(self, views: list[View], cached: list[bytes | None]) -> None:
        if of_zones := [view for view in views if view.zone]:
            from viewmatch.recognition.zones import ZoneMatcher

            self.zones = self.zones or ZoneMatcher(self)
            self.zones.add(of_zones)
            cached = [summary for view, summary in zip(views, cached, strict=True) if not view.zone]
            views = [view for view in views if not view.zone]
        made = self._describe([view for view, summary in zip(views, cached, strict=True) if summary is None])
        found = [made.get(view.id) if summary is None else summary for view, summary in zip(views, cached, strict=True)]
        if views := [view for view, summary in zip(views, found, strict=True) if summary is not None]:
            self._kinds.update([(view.id, view.kind) for view in views])
            self._matcher.add(views, [summary for summary in found if summary is not None])

    def _describe(self, views: Sequence[View]) -> dict[int, bytes]:
        """Compute and cache the descriptors, and return their summaries. A view that was just forgotten gets none."""
        summaries: dict[int, bytes] = {}
        for start in range(0, len(views), SAVED_TOGETHER):
            made: dict[int, Descriptor] = {}
            for view in views[start : start + SAVED_TOGETHER]:
                with suppress(MissingView):
                    made[view.id] = self._method.describe(self.picture(view.id), view.kind)
            self._save(made)
            summaries |= {view: descriptor.summary for view, descriptor in made.items()}
        return summaries

    def _save(self, descriptors: dict[int, Descriptor]) -> None:
        try:
            if descriptors:
                # A question leaves the format as it is, so that older releases can go on sharing the file.
                with self._database.writing(migrate=False) as connection:
                    caches.save(connection, self._key, descriptors, taught=False)
        except Unwritable:
            self._unsaved_details |= {view: descriptor.detail for view, descriptor in descriptors.items()}
