"""Cluttered frames with known boxes, for `locate`."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import trimesh

from benchmarks.calibration.screens import compressed, home_screen, on_paper, shades, widgets
from benchmarks.calibration.situations import Labelled, greyed
from benchmarks.posed_scenes import machine_part
from benchmarks.staging import PAL, Stage, as_bytes, read_rgb
from benchmarks.workloads import recoloured
from viewmatch.geometry.camera import Camera
from viewmatch.geometry.mesh import Mesh
from viewmatch.geometry.rendering import photograph
from viewmatch.geometry.rigid import RigidPose
from viewmatch.geometry.viewpoints import Sides, render_views
from viewmatch.media.picture import Box, Picture
from viewmatch.media.reading import read_picture


class Frame(NamedTuple):
    picture: Picture
    boxes: list[tuple[str, Box | None]]
    """Strangers too, under labels that were not taught. A thing without a box is somewhere in the frame."""


def spots(stage: Stage) -> Iterator[np.ndarray]:
    """The middles of a PAL frame's quarters, a little off, in any order."""
    for quarter in stage.random.permutation(4):
        yield (np.array([quarter % 2, quarter // 2]) + 0.5 + stage.random.uniform(-0.13, 0.13, 2)) * PAL / 2


def _hidden(stage: Stage) -> float:
    return stage.random.uniform(0.1, 0.3) * stage.chance(0.4)


def objects(stage: Stage) -> tuple[list[Labelled], list[Frame]]:
    random = stage.random
    numbers, count, way = random.permutation(100) + 1, random.choice([1, 3, 8, 20, 20, 20]), random.choice(4)
    yaws = range(0, 360, 30) if count > 3 or stage.chance(0.3) else [0]

    def taught(number: int, yaw: int) -> Picture:
        if way == 0:  # By a box in an ordinary photo.
            photo = stage.backdrop(160, 160)
            left, top, width, height = stage.paste(photo, stage.cut_out(number, yaw), (80, 80), 1)
            return Picture(photo[top : top + height, left : left + width].copy())
        return Picture(stage.view(number, yaw)) if way == 1 else stage.taught_cut_out(number, yaw)

    frames = []
    for _ in range(8):
        frame, boxes = stage.backdrop(*PAL), []
        if stage.chance(0.25):  # Nearly a plain wall.
            frame = cv2.addWeighted(frame, 0.15, np.full_like(frame, random.integers(40, 230)), 0.85, 0)
        elif stage.chance(0.1):
            frame = stage.painted_like(random.choice(numbers[:count]), *PAL)
        for centre in spots(stage):
            number = random.choice(numbers[:count] if stage.chance(0.7) else numbers[count:])
            scale, angle = np.exp(random.uniform(np.log(0.38), np.log(2))), random.uniform(0, 360) * stage.chance(0.5)
            shift = stage.chance(0.1) * random.normal(0, 70, 2)
            box = stage.paste(
                frame,
                stage.elsewhere(number, random.choice(yaws) + 5 * random.integers(-3, 4)),
                centre + shift,
                scale,
                angle,
                _hidden(stage),
            )
            if min(box.width, box.height) > 8:
                boxes.append((str(number), box))
        frames.append(Frame(Picture(stage.photograph(frame, 0.3)), boxes))
    return [(str(number), taught(number, yaw)) for number in numbers[:count] for yaw in yaws], frames


def prints(stage: Stage) -> tuple[list[Labelled], list[Frame]]:
    """Flat things cut from photos of cartons, each taught by one tight crop, and seen at a slant in other light."""
    random = stage.random
    crops = {name: photos[random.integers(len(photos))][70:280, 110:240] for name, photos in stage.groceries.items()}
    names, frames = random.permutation(list(crops)), []
    count = random.choice([1, 2, 8])
    for _ in range(12):
        frame, boxes = stage.backdrop(*PAL), []
        for centre in spots(stage):
            name, corners = random.choice(names[: count + 2]), np.float32([[0, 0], [130, 0], [130, 210], [0, 210]])
            slant = cv2.getPerspectiveTransform(corners, corners + np.float32(random.normal(0, 6, (4, 2))))
            rgba = cv2.warpPerspective(
                cv2.cvtColor(stage.photograph(crops[name], 0.6), cv2.COLOR_RGB2RGBA), slant, (130, 210)
            )
            boxes.append(
                (
                    name,
                    stage.paste(
                        frame,
                        stage.relit(rgba),
                        centre,
                        random.uniform(0.35, 1.3),
                        random.normal(0, 30),
                        _hidden(stage),
                    ),
                )
            )
        frames.append(Frame(Picture(stage.photograph(frame, 0.3)), boxes))
    return [(name, Picture(crops[name].copy())) for name in names[:count]], frames


def parts(stage: Stage) -> tuple[list[Labelled], list[Frame]]:
    """Plain parts that differ in outline alone, so that a small one fits inside any other."""
    random, shapes, frames = stage.random, stage.parts(8), []
    if stage.chance(0.4):
        shapes = [np.dstack([np.full_like(shape[..., :3], 140), shape[..., 3]]) for shape in shapes[::2]]
    for _ in range(8):
        frame = (
            stage.backdrop(*PAL)
            if stage.chance(0.5)
            else np.full((PAL[1], PAL[0], 3), random.choice([20, 245]), np.uint8)
        )
        shown = zip(random.integers(len(shapes), size=4), spots(stage), strict=True)
        boxes = [
            (str(n), stage.paste(frame, shapes[n], centre, random.uniform(0.5, 1.9), random.uniform(0, 360)))
            for n, centre in shown
        ]
        frames.append(Frame(Picture(stage.photograph(frame, 0.2)), boxes))
    return [(str(number), read_picture(shapes[number])) for number in range(random.choice([1, 2, 3]))], frames


def look_alikes(stage: Stage) -> tuple[list[Labelled], list[Frame]]:
    """Buttons that differ in their words, or parts in their shade, on a screen. Some are partly behind something."""
    random, things = stage.random, stage.random.choice([widgets, widgets, shades, home_screen, home_screen])(stage, 4)
    paper, margin = (
        random.integers(215, 250) if stage.chance(0.7) else random.integers(10, 50),
        random.choice([0, 6, 6]),
    )
    frame, boxes = np.full((300, 640, 3), paper, np.uint8), []
    scale = 1 if stage.chance(0.6) else random.uniform(0.6, 1.3)
    for place, number in enumerate(random.permutation(4)):
        corner = np.array([30 + 320 * (place % 2), 10 + 145 * (place // 2)])
        centre = corner + (scale * np.array(things[number].shape[1::-1]) - 1) / 2
        boxes.append((str(number), stage.paste(frame, things[number], centre, scale, 0, 0.15 * stage.chance(0.15))))
    taught = [(str(n), Picture(on_paper(things[n], paper, margin))) for n in range(random.integers(1, 4))]
    return taught, [Frame(Picture(compressed(frame) if stage.chance(0.3) else frame), boxes)]


def mouldings(stage: Stage) -> tuple[list[Labelled], list[Frame]]:
    """Smooth things with nothing but their shading, tightly cropped. Each copy has blemishes and light of its own."""
    random, things, boxes = stage.random, [], []
    for _ in range(2):
        cells = np.float32(random.uniform(40, 220, (*random.integers(3, 6, 2), 1)) * random.uniform(0.8, 1, 3))
        things.append(
            cv2.GaussianBlur(
                cv2.resize(cells, (110, 80), interpolation=cv2.INTER_NEAREST), (0, 0), random.uniform(2, 6)
            )
        )

    def copy(number: int) -> np.ndarray:
        blemishes = cv2.resize(np.float32(random.normal(0, random.uniform(1, 6), (20, 28))), (110, 80))
        rgba = cv2.cvtColor(as_bytes(things[number] + blemishes[..., None]), cv2.COLOR_RGB2RGBA)
        varied, share = stage.relit(rgba)[..., :3], random.uniform(0, 0.8)
        return as_bytes(share * varied + (1 - share) * rgba[..., :3])

    frame = stage.backdrop(400, 300)
    for place in range(6):
        rgba, centre = (
            cv2.cvtColor(copy(int(place > 3)), cv2.COLOR_RGB2RGBA),
            (70 + 130 * (place % 3), 80 + 140 * (place // 3)),
        )
        boxes.append((str(int(place > 3)), stage.paste(frame, rgba, centre, 1, random.normal(0, 2))))
    return [("0", Picture(copy(0)))], [Frame(Picture(stage.photograph(frame, 0.1)), boxes)]


def copies(stage: Stage) -> tuple[list[Labelled], list[Frame]]:
    """A few strokes from 16 pixels up, copied exactly, beside others of their kind."""
    random, frame, boxes = stage.random, stage.backdrop(400, 200), []
    width, height = np.exp(random.uniform(np.log(16), np.log(100), 2)).astype(int).tolist()
    drawings = [np.full((height, width, 3), colour, np.uint8) for colour in [random.choice([90, 255], 3)] * 3]
    for number, drawing in enumerate(drawings):
        strokes = np.int32(random.random((3, 3, 2)) * (width, height))
        cv2.polylines(drawing, list(strokes), False, (0, 0, 0), int(random.integers(1, 3)))
        frame[50 : 50 + height, 130 * number + 10 :][:, :width] = drawing
        boxes.append((str(number), Box(130 * number + 10, 50, width, height)))
    return [("0", Picture(drawings[0]))], [Frame(Picture(frame), boxes)]


def glyphs(stage: Stage) -> tuple[list[Labelled], list[Frame]]:
    """Line icons in one ink, transparent around it, over a photo or a page, at any display scaling."""
    random, icons, boxes = stage.random, [], []
    is_page = stage.chance(0.5)
    for _ in range(4):
        icon = np.full((160, 160, 4), (*[20 if is_page else 250] * 3, 0), np.uint8)
        alpha = cv2.polylines(icon[..., 3].copy(), [np.int32(random.uniform(12, 148, (5, 2)))], True, 255, 14)
        icon[..., 3] = cv2.circle(alpha, random.integers(55, 105, 2).tolist(), int(random.integers(20, 46)), 255, 14)
        icons.append(icon)
    frame = np.full((240, 480, 3), 250, np.uint8) if is_page else as_bytes(0.7 * stage.backdrop(480, 240))
    size = random.choice([40, 60])
    shown = int(size * random.choice([0.5, 0.625, 0.75, 1, 1.5]))
    for number, icon in enumerate(icons):
        scaled = cv2.resize(icon, (shown, shown), interpolation=cv2.INTER_AREA)
        centre = np.array([20 + 115 * number, random.integers(10, 140)]) + (shown - 1) / 2
        boxes.append((str(number), stage.paste(frame, scaled, centre, 1)))
    taught = [cv2.resize(icon, (size, size), interpolation=cv2.INTER_AREA) for icon in icons[: random.integers(1, 4)]]
    views = [read_picture(on_paper(icon, 250, 8) if is_page else icon) for icon in taught]
    return [(str(number), view) for number, view in enumerate(views)], [Frame(Picture(frame), boxes)]


def rooms(stage: Stage) -> tuple[list[Labelled], list[Frame]]:
    """A thing is taught in a loose box before a fixed camera. Then it moves, is replaced or is taken away."""
    random, room = stage.random, stage.backdrop(480, 360)
    own, other = random.permutation(100)[:2] + 1

    def frame(number: int, yaw: int, centre: np.ndarray) -> Frame:
        pixels = room.copy()
        boxes = [(str(number), stage.paste(pixels, stage.cut_out(number, yaw), centre, 1.2))] if number else []
        return Frame(Picture(as_bytes(pixels + random.normal(0, 2, pixels.shape))), boxes)

    shots = [frame(own, yaw, random.normal((240, 180), 4)) for yaw in range(0, 360, random.choice([30, 360]))]
    taught = [(str(own), Picture(shot.picture.pixels[85:275, 145:335].copy())) for shot in shots]
    shown = (0, (240, 180)), (other, (240, 180)), (own, (85, 260)), (own, (390, 100))
    yaws = 30 * random.integers(len(shots), size=4) + 5 * random.integers(-2, 3, 4)
    return taught, [
        frame(number, yaw % 360, np.array(centre)) for (number, centre), yaw in zip(shown, yaws, strict=True)
    ]


def flavours(stage: Stage) -> tuple[list[Labelled], list[Frame]]:
    """A colourful thing beside its variants, which have the same print in other hues."""
    random, frames = stage.random, []
    things = [stage.cut_out(number, 0) for number in random.integers(1, 101, 3)]
    things.append(
        cv2.cvtColor(stage.groceries[random.choice(list(stage.groceries))][0][70:280, 110:240], cv2.COLOR_RGB2RGBA)
    )
    things = [thing for thing in things if np.ptp(thing[thing[..., 3] > 0, :3], axis=1).mean() > 40]
    for number, thing in enumerate(things):
        frame, boxes = stage.backdrop(*PAL), []
        for variant, centre in zip((0, 0, 2, 4), spots(stage), strict=True):
            shown = stage.relit(np.dstack([recoloured(thing, variant), thing[..., 3]]))
            box = stage.paste(frame, shown, centre, random.uniform(0.7, 1.3), random.normal(0, 20))
            boxes.append((f"{number}-{variant}", box))
        frames.append(Frame(Picture(stage.photograph(frame, 0.3)), boxes))
    return [(f"{number}-0", read_picture(thing)) for number, thing in enumerate(things)], frames


def glows(stage: Stage) -> tuple[list[Labelled], list[Frame]]:
    """On a plain wall: a thing itself, and patches of light in its colour and about its shape."""
    random, frames = stage.random, []
    number = random.integers(1, 101)
    for is_there in (True, False, False, False):
        pixels = np.full((240, 320, 3), random.integers(10, 120) if stage.chance(0.7) else 235, np.uint8)
        box = stage.paste(pixels, stage.cut_out(number, 5 * random.integers(-2, 3) % 360), (160, 120), 1.1)
        if not is_there:
            pixels = cv2.GaussianBlur(pixels, (0, 0), random.uniform(14, 30))
        frames.append(Frame(Picture(stage.photograph(pixels, 0.2)), [(str(number), box)] * is_there))
    return [(str(number), Picture(stage.view(number, yaw))) for yaw in range(0, 360, 90)], frames


def meshes(stage: Stage) -> tuple[list[Labelled], list[Frame]]:
    """A part without colours. A few frames show it in any paint and under another lamp, and the others do not."""
    random, frames = stage.random, []
    if stage.chance(0.5):
        mesh = machine_part(random)
    else:
        sizes = random.uniform(8, 90, (random.integers(1, 4), 3))
        blocks = trimesh.util.concatenate([trimesh.creation.box(bounds=[(0, 0, 0), size]) for size in sizes])
        mesh = Mesh(np.array(blocks.vertices), np.int32(blocks.faces))
    pictures = [view.picture for view in render_views(mesh, Sides("z")) if view]
    sets = [
        sorted((stage.data / name).glob("test/*.jpg")) for name in ("loop", "months", "tabletop", "pills", "shelves")
    ]
    for number in range(10):
        pixels, boxes = read_rgb(random.choice(sets[number // 2])) if number % 2 else stage.backdrop(640, 480), []
        if number == 2:
            pixels = np.full_like(pixels, random.integers(20, 110))
        if number in (0, 2, 4, 6):
            rotation = Sides("z").rotation(random.uniform(0, 360), random.uniform(15, 70))
            pose = RigidPose(rotation, (0, 0, 6 * mesh.radius) - rotation @ mesh.centre)
            lamp, paint = np.array([*random.normal(0, 0.6, 2), -1]), random.uniform(0.3, 1.2, random.choice([1, 3]))
            rgba = photograph(mesh, pose, Camera(740, 740, 127.5, 127.5), 256, 256, tuple(lamp / np.linalg.norm(lamp)))
            rgba[..., :3] = as_bytes(rgba[..., :3] * paint)
            place, scale = random.normal((320, 240), 50), random.uniform(0.5, 1)
            boxes = [("part", stage.paste(pixels, rgba, place, scale, random.normal(0, 20)))]
        frames.append(Frame(Picture(stage.photograph(pixels, 0.2)), boxes))
    return [("part", picture) for picture in pictures], frames


def searches(stage: Stage) -> Iterator[tuple[str, str, list[Labelled], list[Frame]]]:
    """Many of each kind, with their data set and kind. Some have a grey camera on one side."""
    for kind, data_set, count in (
        (objects, "COIL-100", 10),
        (copies, "drawn look-alikes", 20),
        (glyphs, "drawn look-alikes", 30),
        (rooms, "COIL-100", 20),
        (glows, "COIL-100", 10),
        (meshes, "drawn parts", 20),
        (prints, "staged prints", 2),
        (parts, "drawn parts", 8),
        (mouldings, "drawn parts", 16),
        (look_alikes, "drawn look-alikes", 90),
        (flavours, "COIL-100", 8),
    ):
        for number in range(count):
            taught, frames = kind(stage)
            grey = 9 if kind in (flavours, meshes) else (number + 7) % 10
            if grey == 0:
                taught = greyed(taught)
            elif grey == 1:
                frames = [Frame(greyed([("", picture)])[0][1], boxes) for picture, boxes in frames]
            yield data_set, "in grey" if grey < 2 else kind.__name__, taught, frames
