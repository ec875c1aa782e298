"""Backdrops, and rendered objects put on them."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from viewmatch.arrays import Bytes
from viewmatch.media.picture import Box


def on_backdrop(rgba: Bytes, colour: str | tuple[int, int, int] = (226, 228, 232)) -> Bytes:
    """The object before a plain backdrop, as RGB."""
    thing = Image.fromarray(rgba)
    backdrop = Image.new("RGB", thing.size, colour)
    backdrop.paste(thing, mask=thing)
    return np.array(backdrop)


def clutter(width: int, height: int, seed: int) -> Bytes:
    """A busy RGB backdrop: shelves of books, a little out of focus. Each seed gives other books."""
    random = np.random.default_rng(seed)
    image = Image.new("RGB", (width, height), (58, 46, 42))
    pen = ImageDraw.Draw(image)
    shelf = max(height // 3, 24)
    for floor in range(int(shelf * random.uniform(0.5, 1)), height + shelf, shelf):
        left = 0.0
        while left < width:
            right, top = left + shelf * random.uniform(0.08, 0.24), floor - shelf * random.uniform(0.55, 0.88)
            hue, saturation, lightness = random.integers((0, 10, 28), (360, 40, 66))
            pen.rectangle((left, top, right, floor), f"hsl({hue},{saturation}%,{lightness}%)", (44, 36, 34))
            for band in random.uniform(top, floor - shelf * 0.1, random.integers(1, 4)):
                thickness = shelf * random.uniform(0.01, 0.09)
                pen.rectangle((left, band, right, band + thickness), f"hsl({hue},{saturation}%,{lightness + 18}%)")
            left = right + shelf * random.choice((0.01, 0.2), p=(0.92, 0.08))
        pen.rectangle((0, floor, width, floor + shelf * 0.08), (166, 128, 92))
    return np.array(image.filter(ImageFilter.GaussianBlur(shelf / 110)))


def paste(frame: Bytes, rgba: Bytes, centre: tuple[float, float], scale: float = 1, angle: float = 0) -> Box:
    """Draw the object into the RGB `frame`, turned anticlockwise by `angle` degrees, and return its tight box."""
    thing = Image.fromarray(rgba)
    thing = thing.resize((round(thing.width * scale), round(thing.height * scale)), Image.Resampling.LANCZOS)
    thing = thing.rotate(angle, Image.Resampling.BICUBIC, expand=True)
    scene = Image.fromarray(frame)
    layer = Image.new("RGBA", scene.size)
    layer.paste(thing, (round(centre[0] - thing.width / 2), round(centre[1] - thing.height / 2)))
    scene.paste(layer, mask=layer)
    frame[:] = np.asarray(scene)
    left, top, right, bottom = layer.getchannel("A").point(lambda alpha: alpha > 127).getbbox() or (0, 0, 0, 0)
    return Box(left, top, right - left, bottom - top)
