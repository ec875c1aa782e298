"""Drawn things that differ in one detail or in shade alone, of which only some are taught."""

import string

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.staging import Stage


def widgets(stage: Stage, count: int) -> list[np.ndarray]:
    """Buttons or icons of one style, as cut-outs. Their pictures or words differ, or only one letter."""
    random, letters = stage.random, list(string.ascii_lowercase + "2345679")
    height = int(random.integers(24, 72))
    length, colour = random.choice([1, 1, 4, 6]), tuple(random.integers(0, 230, 3).tolist())
    width = height if length == 1 else int(height * random.uniform(2.4, 3.2))
    font = ImageFont.load_default(height * (0.75 if length == 1 else 0.45))
    stem, radius = random.choice(letters, length), random.choice([0.05, 0.2, 0.5]) * height
    ink, drawn = "white" if sum(colour) < 480 else "black", []
    is_pictorial = length == 1 and stage.chance(0.6)
    for letter in random.permutation(list("akmos4xez"))[:count]:
        word = stem.copy() if stage.chance(0.3) else random.choice(letters, length)
        word[length // 2] = letter
        image = Image.new("RGBA", (width, height), (*colour, 0))
        draw = ImageDraw.Draw(image)
        draw.rounded_rectangle((0, 0, width - 1, height - 1), radius, colour)
        if is_pictorial:
            for _ in range(3):
                points = random.uniform(0.15, 0.85, (3, 2)) * (width, height)
                draw.polygon(
                    points.ravel().tolist(),
                    "white" if stage.chance(0.5) else tuple(random.integers(0, 256, 3).tolist()),
                )
        else:
            draw.text((width / 2, height / 2), "".join(word), ink, font, "mm")
        drawn.append(np.array(image))
    return drawn


def home_screen(stage: Stage, count: int) -> list[np.ndarray]:
    """Icons of one outline, in two colours, each with a few small pictures of its own."""
    outline = Image.new("L", (64, 64))
    ImageDraw.Draw(outline).rounded_rectangle((0, 0, 63, 63), stage.random.integers(8, 32), 255)
    icons, colours = [], stage.random.choice([10, 100, 200], (2, 3)) + stage.random.integers(50, size=(count, 2, 2, 3))
    for number in range(count):
        icon = cv2.resize(colours[number, :, number % 2, None].astype(np.uint8), (64, 64))
        for centre in stage.random.uniform(20, 44, (stage.random.integers(1, 5), 2)):
            stage.paste(icon, stage.cut_out(stage.random.integers(1, 101), 0), centre, stage.random.uniform(0.12, 0.3))
        icons.append(np.dstack([icon, outline]))
    return icons


def shades(stage: Stage, count: int) -> list[np.ndarray]:
    """One plain part, ever darker."""
    part = stage.part(stage.random.integers(120, 256, 3) if stage.chance(0.7) else np.full(3, 170))
    return [
        np.dstack([np.uint8(part[..., :3] * 0.55**step), part[..., 3]]) for step in stage.random.permutation(4)[:count]
    ]


def on_paper(rgba: np.ndarray, paper: int, margin: int) -> np.ndarray:
    rgba = np.pad(rgba, [(margin, margin), (margin, margin), (0, 0)])
    alpha = rgba[..., 3:] / 255
    return np.uint8(rgba[..., :3] * alpha + paper * (1 - alpha) + 0.5)


def compressed(pixels: np.ndarray) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_COLOR)
