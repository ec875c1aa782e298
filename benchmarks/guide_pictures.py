"""Draw the manual's pictures of rendered scenes into docs/images: `python -m benchmarks.guide_pictures`.

Every box, tag and caption in them is a real answer, so make them anew when the answers or their drawing change.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from viewmatch import Gallery
from viewmatch.demo import circuit, part, tour
from viewmatch.demo.rendering import clutter, paste, render
from viewmatch.drawing.annotate import annotate, caption
from viewmatch.drawing.explain import explain
from viewmatch.drawing.explain_detections import explain_detections
from viewmatch.drawing.sheet import contact_sheet
from viewmatch.evaluation import evaluate
from viewmatch.media.reading import read_picture
from viewmatch.media.transform import to_image

IMAGES = Path(__file__).parents[1] / "docs" / "images"
WIDTH, HEIGHT = 360, 240
BAYS = {"left": (20, 60, 100, 120), "middle": (130, 60, 100, 120), "right": (240, 60, 100, 120)}


def explained(gallery: Gallery) -> Image.Image:
    frame = clutter(WIDTH, HEIGHT, 3)
    paste(frame, render("box", 12, size=230), (WIDTH / 2, HEIGHT / 2), angle=14)
    match = gallery.recognize(frame)
    return explain(read_picture(frame), gallery.picture(match.candidates[0].view), match)


def rejected(gallery: Gallery) -> Image.Image:
    frame = clutter(640, 280, 5)
    for x, thing in ((110, render("mug", 20)), (320, render("can", 10)[..., [1, 2, 0, 3]]), (520, render("jar", 70))):
        paste(frame, thing, (x, 140), 1.3)
    return explain_detections(read_picture(frame), *gallery.explain(frame, top=3), gallery.picture)


def followed(gallery: Gallery) -> Image.Image:
    """A mug that turns as it crosses the frame, and a can that falls over."""
    frames = [clutter(WIDTH, HEIGHT, 1) for _ in range(25)]
    for number, frame in enumerate(frames):
        paste(frame, render("can", 100, size=110), (290 - 8 * number, 180), angle=3 * number)
        paste(frame, render("mug", 4 * number, size=120), (75 + 6 * number, 75))
    shown = list(gallery.watch(frames, locate=True))[::12]
    cells = [(annotate(seen.picture.pixels, seen.detections), f"frame {seen.frame}") for seen in shown]
    return contact_sheet([cells], WIDTH)


def evaluated(gallery: Gallery, folder: Path) -> Image.Image:
    """The cluttered queries of the demo, one of them of a stranger, each with the verdict of `evaluate`."""
    answers = [answer for answer in tour.recognise_queries(gallery, folder) if answer.condition == "cluttered"]
    manifest = folder / "queries.csv"
    manifest.write_text("path,label\n" + "".join(f"{answer.path},{answer.name}\n" for answer in answers))
    cells = [
        (to_image(read_picture(answer.path)), f"{caption(answer.match)}\nverdict: {outcome.verdict}")
        for answer, outcome in zip(answers, evaluate(gallery, manifest).outcomes, strict=True)
    ]
    return contact_sheet([cells], 140)


def place_and_zones(folder: Path) -> Image.Image:
    """A shelf that was taught every 60 pixels, seen in little light past a teapot; and a fixed camera's zones."""
    shelf = clutter(900, HEIGHT, 2)
    with Gallery(folder / "places.gallery") as gallery:
        for step in range(10):
            gallery.teach(shelf[:, 60 * step : 60 * step + WIDTH], "shelf", kind="scene", pose={"position": step})
        dusk = shelf[:, 270 : 270 + WIDTH].copy()
        paste(dusk, render("teapot", 10, size=130), (270, 180))
        dusk = (dusk * (0.6, 0.5, 0.45)).astype(np.uint8)
        place = annotate(dusk, gallery.recognize(dusk))
    with Gallery(folder / "zones.gallery") as gallery:
        for things in (("mug", None, "can"), (None, "jar", None), ("box", None, "mug"), (None, "can", None)):
            frame = _bays(things)
            for (zone, box), thing in zip(BAYS.items(), things, strict=True):
                gallery.teach(frame, "taken" if thing else "free", zone=zone, box=box)
        frame = _bays(("jar", "box", None))
        zones = annotate(frame, gallery.recognize(frame))
    return contact_sheet([[(place, "a place, between two taught views"), (zones, "three zones")]], WIDTH)


def posed(folder: Path) -> Image.Image:
    part.find_part(folder)
    with Image.open(folder / part.POSED) as image:
        return image.crop((140, 90, 620, 400))


def _bays(things: Sequence[str | None]) -> NDArray[np.uint8]:
    frame = clutter(WIDTH, HEIGHT, 4)
    for (left, top, width, height), thing in zip(BAYS.values(), things, strict=True):
        frame[top : top + height, left : left + width] = (205, 200, 190)
        if thing:
            paste(frame, render(thing, 20, size=105), (left + width / 2, top + height / 2 + 8))
    return frame


def inspected(folder: Path) -> Image.Image:
    circuit.inspect_boards(folder)
    with Image.open(folder / circuit.INSPECTED) as sheet:
        return sheet.copy()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Gallery(Path(scratch, tour.GALLERY)) as gallery:
        folder = Path(scratch)
        list(tour.teach_objects(gallery))
        scene, _ = tour.cluttered_scene()
        pictures = {
            "located.png": annotate(scene, gallery.locate(scene)),
            "explained.jpg": explained(gallery),
            "rejected.jpg": rejected(gallery),
            "followed.jpg": followed(gallery),
            "evaluated.jpg": evaluated(gallery, folder),
            "places.jpg": place_and_zones(folder),
            "posed.jpg": posed(folder),
            "inspected.jpg": inspected(folder),
        }
    for name, image in pictures.items():
        image.convert("RGB").save(IMAGES / name, quality=82, optimize=True)


if __name__ == "__main__":
    main()
