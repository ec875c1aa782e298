"""`viewmatch demo`."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from viewmatch.cli.answers import percent
from viewmatch.cli.output import StreamedTable, box_text, counted, print_line, printable, progress_bar
from viewmatch.recognition.inspection.results import Inspection
from viewmatch.recognition.results import Detection, Match

if TYPE_CHECKING:
    from viewmatch.demo.tour import DemoQuery
    from viewmatch.geometry.rigid import RigidPose

FolderArgument = Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to leave the pictures and the gallery.")]


def demo(folder: FolderArgument = Path("viewmatch-demo")) -> None:
    """Teach, recognise, locate and inspect a few rendered objects, and leave a gallery to try.

    Nothing is downloaded or overwritten. If FOLDER is not empty, the results go into a new folder inside it.

    Examples:
      viewmatch demo
    """
    from viewmatch.demo import circuit, part, tour
    from viewmatch.gallery import Gallery

    folder = tour.unused_folder(folder)
    print_line("The objects in this demo are rendered by viewmatch itself, not photographed.")
    with Gallery(folder / tour.GALLERY) as gallery:
        with progress_bar() as progress:
            views = len(tour.TAUGHT) * len(tour.TAUGHT_YAWS)
            for _ in progress.track(tour.teach_objects(gallery), views, description="Teaching"):
                pass
        print_line(f"\n1. Taught {len(tour.TAUGHT_YAWS)} views each of: {', '.join(tour.TAUGHT)}.")
        print_line(f"\n2. Recognising views that it has not seen. The {tour.STRANGER} was never taught.\n")
        answers = tour.recognise_queries(gallery, folder)
        _print_answers(answers)
        tour.draw_sheet(gallery, answers, folder)
        print_line(f"\n3. Locating them in a cluttered scene, which also holds the {tour.STRANGER}.\n")
        _print_detections(tour.locate_objects(gallery, folder))
    print_line("\n4. Teaching a plain part from its mesh, and measuring its pose with a calibrated camera.\n")
    _print_poses(part.find_part(folder), part.TRUE_POSE)
    print_line("\n5. Teaching eight good circuit boards, and inspecting three more.\n")
    _print_inspections(circuit.inspect_boards(folder))

    parts, bench, calibration, posed = (
        printable(shlex.quote(str(folder / name))) for name in (part.GALLERY, part.BENCH, part.CALIBRATION, part.POSED)
    )
    gallery_file, queries, scene, sheet, located = (
        printable(shlex.quote(str(folder / name)))
        for name in (tour.GALLERY, tour.QUERIES, tour.SCENE, tour.SHEET, tour.LOCATED)
    )
    boards, new_boards, inspected = (
        printable(shlex.quote(str(folder / name))) for name in (circuit.GALLERY, circuit.NEW, circuit.INSPECTED)
    )
    print_line(f"\nLook at {sheet}, {located}, {posed} and {inspected}, then try:\n")
    print_line(f"  viewmatch recognize {gallery_file} {queries}")
    print_line(f"  viewmatch locate {gallery_file} {scene} --json")
    print_line(f"  viewmatch locate {parts} {bench} --camera {calibration}")
    print_line(f"  viewmatch inspect {boards} {new_boards}")
    print_line(f"  viewmatch evaluate {gallery_file}")
    print_line(f"  viewmatch serve {gallery_file}")


def _print_answers(answers: Sequence["DemoQuery"]) -> None:
    table = StreamedTable({"object": 6, "picture": 9, "yaw": 4, "answer": 7, "confidence": 0, "its yaw": 0, "": 0})
    for answer in answers:
        verdict = "" if answer.is_right else "wrong" if answer.match.label else "missed"
        table.add_row(answer.name, answer.condition, f"{answer.yaw}°", *_cells(answer.match), verdict)
    print_line(f"\n{sum(answer.is_right for answer in answers)} of {len(answers)} right.")


def _print_detections(detections: Sequence[Detection]) -> None:
    table = StreamedTable({"found": 6, "confidence": 0, "yaw": 4, "box": 0})
    for detection in detections:
        table.add_row(*_cells(detection), box_text(detection.box))
    print_line(f"\nFound {counted(len(detections), 'object')}.")


def _print_poses(detections: Sequence[Detection], truth: "RigidPose") -> None:
    import numpy as np

    from viewmatch.geometry.rigid import degrees_between

    posed = [found for found in detections if found.translation]
    for found in posed:
        place = ", ".join(f"{number:.1f}" for number in found.translation or ())
        off = np.linalg.norm(np.array(found.translation) - truth.translation)
        turn = degrees_between(np.array(found.rotation), truth.rotation)
        print_line(f"The {found.label} is at {place} mm, which is {off:.1f} mm and {turn:.1f}° from the truth.")
    if not posed:
        print_line("The part's pose was not found.")


def _print_inspections(inspections: Mapping[str, Inspection]) -> None:
    table = StreamedTable({"picture": max(map(len, inspections)), "result": 7, "deviation": 0, "worst defect": 0})
    for name, found in inspections.items():
        box = box_text(found.defects[0].box) if found.defects else ""
        table.add_row(name, found.verdict, found.shown_deviation, box)


def _cells(answer: Match | Detection) -> tuple[str, str, str]:
    confidence = "" if answer.label is None else percent(answer.confidence)
    return answer.label or "unknown", confidence, f"{answer.pose['yaw']:.0f}°" if answer.pose else ""
