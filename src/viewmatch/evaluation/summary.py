"""An evaluation in words, shared by the terminal and the report."""

from collections.abc import Sequence
from typing import NamedTuple

from viewmatch.evaluation.metric_poses import CLOSE_DEGREES, CLOSE_SHARE
from viewmatch.evaluation.metrics import Metrics
from viewmatch.geometry.rigid import RIGHT_DEGREES, RIGHT_SHARE
from viewmatch.media.poses import ANGLE_AXES

FEW_PICTURES = 30


class Figure(NamedTuple):
    name: str
    value: str
    meaning: str


def figures(evaluation: Metrics) -> list[Figure]:
    """The figures that could be measured, the most important first."""
    naming, locating = _naming(evaluation), _locating(evaluation)
    if locating and _only_meshes(evaluation):  # Recognising a whole picture says little about a part that lies in it.
        return locating
    rows = locating + naming if evaluation.meshes else naming + locating
    if evaluation.median_ms is not None:
        rows.append(Figure("speed", f"{evaluation.median_ms:.1f} ms", "median for one picture, once it is read"))
    return rows


def _only_meshes(evaluation: Metrics) -> bool:
    return all(info.label in evaluation.meshes for info in evaluation.taught)


def _naming(evaluation: Metrics) -> list[Figure]:
    rows = []
    if known := len(evaluation.known):
        rows += [
            Figure("accuracy", percent(evaluation.accuracy), f"of {known:,} known pictures got the right label"),
            Figure("unknown", percent(evaluation.unknown), "got no label"),
            Figure("wrong", percent(evaluation.wrong), "got another label"),
        ]
    if strangers := len(evaluation.strangers):
        rows.append(
            Figure(
                "false accepts",
                percent(evaluation.false_accepts),
                f"of {strangers:,} pictures of untaught things got a label",
            )
        )
    if evaluation.roc_integral is not None:
        rows.append(Figure("ROC integral", f"{evaluation.roc_integral:.4f}", "1 is perfect, 0.5 is chance"))
    for axis, error in evaluation.pose_error.items():
        median, high = (f"{value:.1f}°" if axis in ANGLE_AXES else f"{value:.3g}" for value in error[:2])
        rows.append(Figure(f"{axis} error", median, f"median; nine in ten are within {high}"))
    return rows


def _locating(evaluation: Metrics) -> list[Figure]:
    rows, counted = [], evaluation.detections
    if boxes := evaluation.boxes:
        counts = f"{boxes['found']:,} found, {boxes['missed']:,} missed, {boxes['false']:,} false"
        rows.append(Figure("boxes (F1)", percent(boxes["f1"]), counts))
    elif evaluation.meshes and (total := 2 * counted["found"] + counted["missed"] + counted["false"]):
        counts = (
            f"{counted['found']:,} found, {counted['missed']:,} missed, {counted['false']:,} false, by their labels"
        )
        rows.append(Figure("detections (F1)", percent(2 * counted["found"] / total), counts))
    if poses := evaluation.poses:
        meaning = f"of {poses['shown']:,} are within {CLOSE_DEGREES}° and {CLOSE_SHARE:.0%} of their distance"
        rows.append(Figure("poses", percent(poses["close"]), meaning))
        if poses["given"]:
            meaning = f"of the {poses['given']:,} that were given are within {RIGHT_DEGREES}° and {RIGHT_SHARE:.0%}"
            rows.append(Figure("right poses", percent(poses["right"] / poses["given"]), meaning))
        if poses["found"]:
            median = f"median of the {poses['found']:,} that were found"
            rows.append(Figure("rotation error", f"{poses['median_degrees']:.1f}°", median))
            rows.append(Figure("translation error", f"{poses['median_mm']:.1f} mm", median))
    return rows


def side_by_side(evaluations: Sequence[Metrics]) -> list[list[str]]:
    """A row for each figure that any of them has: its name, and its value in each."""
    columns = [{figure.name: figure.value for figure in figures(evaluation)} for evaluation in evaluations]
    names = dict.fromkeys(name for column in columns for name in column)
    return [[name, *(column.get(name, "–") for column in columns)] for name in names]


def caveats(evaluation: Metrics) -> list[str]:
    """What a reader must know before trusting the figures."""
    notes = []
    if evaluation.is_leave_one_out:
        if evaluation.meshes:
            notes.append("A mesh was tested only on its own renderings. Give photographs to test detections and poses.")
        if untested := sum(row.views - row.tested for row in evaluation.labels):
            notes.append(
                f"Views not tested: {untested:,}. Their labels have no other view but near-duplicates and neighbouring "
                "frames."
            )
    else:
        if untaught := sorted({outcome.label for outcome in evaluation.strangers if outcome.label}):
            notes.append(f"Counted as untaught things, since the gallery lacks their labels: {listed(untaught)}.")
        repeated = sum(outcome.was_taught for outcome in evaluation.known)
        if repeated > len(evaluation.known) / 20:
            notes.append(f"Near-duplicates of taught views, which flatter the figures: {repeated:,} of the pictures.")
    if evaluation.has_true_poses and not evaluation.poses:
        notes.append("The rotations and translations were not scored. That needs --camera, and a method that locates.")
    if evaluation.outcomes and not evaluation.strangers:
        notes.append("False accepts were not measured. Add pictures of things that were never taught, with no label.")
    if 0 < len(evaluation.known) < FEW_PICTURES:
        notes.append(f"With fewer than {FEW_PICTURES} known pictures, the figures are rough.")
    return notes


def percent(share: float | None) -> str:
    """Format a share. It is never rounded to 0% or 100%, which would hide a mistake."""
    if share is None:
        return "–"
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def listed(names: list[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
