"""The demo's inspection: a rendered circuit board, simulated photos of it, and defects."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from viewmatch.arrays import Bytes
from viewmatch.demo.rendering import paste
from viewmatch.drawing.defects import draw_defects
from viewmatch.drawing.sheet import contact_sheet
from viewmatch.gallery import Gallery
from viewmatch.media.reading import read_picture
from viewmatch.recognition.inspection.results import Inspection

GALLERY, GOOD, NEW, INSPECTED = "boards.gallery", "good-boards", "new-boards", "inspected.png"
LABEL, MANIFEST = "board", "boards.csv"
BELT = (70, 72, 78)


def board(width: int = 400, seed: int = 0) -> Bytes:
    """A circuit board as RGBA, seven tenths as high as it is wide. Each seed gives different tracks."""
    random, font = np.random.default_rng(seed), ImageFont.load_default(52)
    pen = ImageDraw.Draw(image := Image.new("RGBA", (2000, 1400)))
    pen.rounded_rectangle((0, 0, 1999, 1399), 70, "#1f6b45")
    for x, y, across, down in random.integers((2, 2, -5, -2), (18, 12, 6, 3), (36, 4)).tolist():
        bend, end = min(max(x + across, 1), 19), min(max(y + down, 1), 13)
        pen.line([(100 * x, 100 * y), (100 * bend, 100 * y), (100 * bend, 100 * end)], "#35925f", 18, "curve")
        pen.circle((100 * x, 100 * y), 22, "#174f33", "#d9b45a", 11)
    for centre in ((90, 90), (1910, 90), (90, 1310), (1910, 1310)):
        pen.circle(centre, 52, (0, 0, 0, 0), "#d9b45a", 18)
    for left, top, right, bottom, name in ((300, 300, 860, 620, "VM 2040"), (1180, 700, 1620, 1000, "AD 16")):
        for x in range(left + 30, right - 30, 56):
            pen.rectangle((x, top - 46, x + 26, bottom + 46), "#cfd3d8")
        pen.rectangle((left, top, right, bottom), "#24262b")
        pen.text(((left + right) / 2, (top + bottom) / 2), name, "#b9bcc2", font, "mm")
    for number, left in enumerate(range(300, 900, 160), 1):
        pen.rectangle((left, 900, left + 70, 1080), "#cfd3d8")
        pen.rectangle((left, 935, left + 70, 1045), "#a9743c")
        pen.text((left + 35, 1130), f"C{number}", "white", font, "mm")
    pen.circle((1480, 330), 150, "#b8bdc6", "#23408e", 34)
    return np.array(image.resize((width, width * 7 // 10), Image.Resampling.LANCZOS))


def marked(pixels: Bytes, start: tuple[float, float], end: tuple[float, float], width: int) -> Bytes:
    """A copy with a scratch, or a spot if `start` equals `end`. The mark contrasts with the pixel at `start`."""
    pen = ImageDraw.Draw(image := Image.fromarray(pixels).copy())
    colour = "#3a2a20" if pixels[int(start[1]), int(start[0]), :3].mean() > 128 else "#d8d2c0"
    pen.line([start, end], colour, width)
    for centre in (start, end):
        pen.circle(centre, (width - 1) / 2, colour)
    return np.array(image)


def on_belt(thing: Bytes, random: np.random.Generator, angle: float = 0, offset: tuple[int, int] = (0, 0)) -> Bytes:
    """A square picture with room for any angle, and with the slight changes of exposure and the noise of a camera."""
    side = round(1.3 * max(thing.shape))
    frame = np.full((side, side, 3), BELT, np.uint8)
    paste(frame, thing, (side / 2 + offset[0], side / 2 + offset[1]), angle=angle)
    noise = 2 * random.standard_normal(frame.shape, np.float32)
    return (frame * np.float32(random.uniform(0.9, 1.1)) + noise).clip(0, 255).astype(np.uint8)


def write_files(folder: Path) -> None:
    """Eight good boards, and three to inspect, each at an angle of its own, with a manifest of those."""
    random, good = np.random.default_rng(0), board()
    bare = good.copy()
    bare[178:220, 90:108] = good[230, 40]
    scratched = marked(good, (215, 40), (240, 85), 2)
    things = {f"{GOOD}/{number}.jpg": good for number in range(1, 9)}
    things |= {f"{NEW}/fine.jpg": good, f"{NEW}/missing-capacitor.jpg": bare, f"{NEW}/scratched.jpg": scratched}
    for name, thing in things.items():
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(on_belt(thing, random, random.uniform(-40, 40))).save(folder / name, quality=92)
    rows = [f"{name},{LABEL},{int(thing is not good)}" for name, thing in things.items() if name.startswith(NEW)]
    (folder / MANIFEST).write_text("\n".join(["path,label,defect", *rows, ""]), encoding="utf-8")


def inspect_boards(folder: Path) -> dict[str, Inspection]:
    """Teach the good boards and inspect the new ones. Returns the results by file name."""
    write_files(folder)
    with Gallery(folder / GALLERY) as gallery:
        for path in sorted((folder / GOOD).iterdir()):
            gallery.teach(path, LABEL)
        found = {path.name: gallery.inspect(path) for path in sorted((folder / NEW).iterdir())}
    cells = [(draw_defects(read_picture(folder / NEW / name).pixels, one), name) for name, one in found.items()]
    contact_sheet([cells], 440).save(folder / INSPECTED)
    return found
