"""Filtering answers over time.

Felsberg and Hedborg saw almost never two wrong frames in a row, so one frame of delay is enough to tell an outlier from
a change. Here only an answer that disagrees with the past waits for that frame; any other goes out at once.

    the frames alone   shown
    A A x A A          A A A A A   A lone frame never shows.
    A A B B            A A B B     A change shows in the frame where it happens.
    A A x y z          A A A ? ?   The old label stands in for one frame only; then comes "unknown".
    x A A              ? A A       A first frame needs the second to agree.

The poses of the candidates are not filtered.
"""

from dataclasses import replace
from typing import Generic, NamedTuple, Protocol, TypeVar

from viewmatch.recognition.results import Detection, Match
from viewmatch.tracking.steady_pose import SteadyPose, halfway

FrameAnswer = TypeVar("FrameAnswer")

UNKNOWN = Match(None, None, None, ())


class Numbered(NamedTuple, Generic[FrameAnswer]):
    frame: int
    answer: FrameAnswer


class Filter(Protocol[FrameAnswer]):
    """Takes each frame's own answer in turn, and says what to show for it."""

    def doubts(self, now: Numbered[FrameAnswer]) -> bool:
        """Whether `settle` needs to see the following frame."""
        ...

    def settle(self, now: Numbered[FrameAnswer], following: Numbered[FrameAnswer] | None) -> FrameAnswer:
        """The answer to show. `following` is None if `doubts` was false, or if no frame follows."""
        ...


class MatchFilter:
    """A label is shown if it was shown in the previous frame, or is seen again in the next one."""

    def __init__(self) -> None:
        self._seen: Match | None = None
        self._shown: Match | None = None
        self._pose = SteadyPose()

    def doubts(self, now: Numbered[Match]) -> bool:
        return not _agree(now.answer, self._shown) or self._pose.doubts(now.frame, now.answer.pose)

    def settle(self, now: Numbered[Match], following: Numbered[Match] | None) -> Match:
        match, after = now.answer, following and following.answer
        before, self._seen = self._seen, match
        if _agree(match, self._shown) or _agree(match, after) or not (before or after):
            if not _agree(match, self._shown):
                self._pose = SteadyPose()
            later = (following.frame, following.answer.pose) if following and _agree(match, after) else None
            self._shown = replace(match, pose=self._pose.settle(now.frame, match.pose, later))
        elif before and after and _agree(before, after):
            if not _agree(before, self._shown):
                self._pose = SteadyPose()
            self._shown = replace(before, pose=self._pose.settle(now.frame, halfway(before.pose, after.pose), None))
        elif not _agree(before, self._shown):
            # The old label is repeated for one frame at most. After two that contradict it, the answer is unknown.
            self._shown = replace(UNKNOWN, confidence=match.confidence, candidates=match.candidates)
        assert self._shown is not None
        return self._shown


class DetectionFilter:
    """The same rule for each tracked object: neither a detection in a single frame nor a single miss is shown."""

    def __init__(self) -> None:
        self._shown: dict[int | None, tuple[Detection, SteadyPose]] = {}
        self._started = False

    def doubts(self, now: Numbered[list[Detection]]) -> bool:
        return {found.id for found in now.answer} != self._shown.keys() or any(
            self._shown[found.id][1].doubts(now.frame, found.pose) for found in now.answer
        )

    def settle(self, now: Numbered[list[Detection]], following: Numbered[list[Detection]] | None) -> list[Detection]:
        present = {found.id: found for found in now.answer}
        after = {found.id: found for found in (following.answer if following else ())}
        only_frame, self._started = not self._started and following is None, True
        shown = {}
        for key, found in present.items():
            if key in self._shown or key in after or only_frame:
                pose = self._shown[key][1] if key in self._shown else SteadyPose()
                later = (following.frame, after[key].pose) if following and key in after else None
                shown[key] = replace(found, pose=pose.settle(now.frame, found.pose, later)), pose
        for key, (found, pose) in self._shown.items():
            if key not in present and (key in after or following is None):
                shown[key] = _between(found, after.get(key, found)), pose
        self._shown = shown
        return sorted((found for found, _ in shown.values()), key=lambda found: found.id or 0)


def _agree(match: Match | None, other: Match | None) -> bool:
    return match is not None and other is not None and match.label == other.label


def _between(before: Detection, after: Detection) -> Detection:
    (x0, y0), (x1, y1) = before.centre, after.centre
    right, down = (x1 - x0) / 2, (y1 - y0) / 2
    box = before.box._replace(left=before.box.left + right, top=before.box.top + down)
    return replace(before, box=box, corners=tuple((x + right, y + down) for x, y in before.corners))
