"""The pictures printed on the models. The middle of a wrapper faces the camera at yaw 0."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

CREAM = "#fbf3df"
NAVY = "#1d3557"
COBALT = "#2450b0"


def _sheet(width: int, height: int, colour: str) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGB", (width, height), colour)
    return image, ImageDraw.Draw(image)


def _write(pen: ImageDraw.ImageDraw, x: float, y: float, text: str, size: int, colour: str) -> None:
    pen.text((x, y), text, colour, ImageFont.load_default(size), anchor="mm", stroke_width=size // 30)


def _small_print(pen: ImageDraw.ImageDraw, left: int, top: int, width: int, lines: int, colour: str) -> None:
    for line in range(lines):
        length = width * (1, 0.8, 0.92, 0.6)[line % 4]
        pen.rounded_rectangle((left, top + 20 * line, left + length, top + 20 * line + 7), 3, colour)


def _barcode(pen: ImageDraw.ImageDraw, left: int, top: int) -> None:
    pen.rectangle((left, top, left + 110, top + 60), "white")
    for bar in range(12):
        pen.rectangle((left + 8 + 8 * bar, top + 8, left + 9 + 8 * bar + bar * bar % 5, top + 52), "#222222")


def _petals(pen: ImageDraw.ImageDraw, x: float, y: float, radius: float, count: int, colour: str, eye: str) -> None:
    for turn in np.linspace(0, 2 * np.pi, count, endpoint=False):
        pen.circle((x + radius * np.sin(turn), y - radius * np.cos(turn)), radius * 2.9 / count, colour)
    pen.circle((x, y), radius * 0.5, eye)


def gradient(top: str, bottom: str) -> Image.Image:
    upper, lower = (Image.new("RGB", (256, 256), colour) for colour in (top, bottom))
    return Image.composite(lower, upper, Image.linear_gradient("L"))


def mountains() -> Image.Image:
    image = gradient("#6cc3e0", "#ffe9c2").resize((1000, 380))
    pen = ImageDraw.Draw(image)
    pen.circle((560, 105), 52, "#ff7a3c")
    for x, y in ((120, 70), (165, 58), (205, 74), (780, 95), (820, 84)):
        pen.ellipse((x - 42, y - 20, x + 42, y + 20), "white")
    for x, top, colour in ((310, 140, "#5d7fb0"), (670, 165, "#5d7fb0"), (450, 85, NAVY), (880, 190, "#8a6fb0")):
        reach = (330 - top) * 0.75
        pen.polygon([(x - reach, 330), (x, top), (x + reach, 330)], colour)
        pen.polygon([(x, top), (x + 36, top + 48), (x + 12, top + 38), (x - 6, top + 58), (x - 33, top + 44)], "white")
    shore = [(x, 295 + 16 * np.sin(x * np.pi / 250)) for x in range(0, 1001, 10)]
    pen.polygon([*shore, (1000, 380), (0, 380)], "#1f9e89")
    for x, top in ((45, 190), (105, 160), (165, 205), (590, 235), (740, 220)):
        for tier in range(3):
            y, reach = top + 34 * tier, 20 + 7 * tier
            pen.polygon([(x, y), (x + reach, y + 58), (x - reach, y + 58)], "#14594c")
    return image


def jam_label() -> Image.Image:
    image, pen = _sheet(1000, 230, CREAM)
    for y in (12, 212):
        pen.rectangle((0, y, 1000, y + 6), "#a3173a")
    _write(pen, 500, 95, "JAM", 100, "#a3173a")
    _write(pen, 500, 168, "wild cherry", 34, "#3c7a3c")
    for x, y in ((245, 150), (310, 160)):
        pen.line((x, y, 290, 50), "#3c7a3c", 7)
        pen.circle((x, y), 34, "#c9184a")
        pen.circle((x - 11, y - 11), 7, "#ffb3c1")
    pen.ellipse((290, 38, 360, 70), "#4f9d4f")
    _petals(pen, 730, 115, 48, 5, "#f48fb1", "#f6b73c")
    _small_print(pen, 850, 55, 130, 7, "#8a7560")
    _barcode(pen, 45, 85)
    return image


def gingham() -> Image.Image:
    threads = np.add.outer(np.arange(120) // 30 % 2, np.arange(960) // 30 % 2)
    return Image.fromarray(np.array([[255, 250, 245], [240, 140, 145], [205, 35, 60]], np.uint8)[threads])


def tea_front() -> Image.Image:
    image, pen = _sheet(320, 440, "#1e7a52")
    pen.rounded_rectangle((14, 14, 305, 425), 14, outline="#f2c14e", width=5)
    _write(pen, 160, 90, "TEA", 112, CREAM)
    pen.circle((160, 262), 98, CREAM)
    pen.ellipse((188, 246, 240, 292), outline="#e4572e", width=10)
    pen.pieslice((90, 165, 214, 315), 0, 180, "#e4572e")
    pen.rounded_rectangle((98, 316, 208, 326), 5, NAVY)
    for x in (126, 152, 178):
        pen.line([(x + 6 * np.sin(y / 7), y) for y in range(186, 230, 2)], "#1e7a52", 6)
    _write(pen, 160, 390, "lemon & mint", 34, "#f2c14e")
    return image


def tea_back() -> Image.Image:
    image, pen = _sheet(320, 440, CREAM)
    pen.rectangle((0, 0, 320, 90), "#1e7a52")
    _write(pen, 160, 46, "How to brew", 44, CREAM)
    for step, colour in enumerate(("#e4572e", "#e0a526", "#1e7a52")):
        pen.circle((56, 150 + 105 * step), 34, colour)
        _write(pen, 56, 150 + 105 * step, str(step + 1), 46, "white")
        _small_print(pen, 110, 126 + 105 * step, 180, 3, "#6b705c")
    return image


def tea_lemons() -> Image.Image:
    image, pen = _sheet(200, 440, "#14573a")
    for x, y in ((80, 85), (122, 220), (80, 355)):
        pen.circle((x, y), 62, CREAM, "#f6c915", 9)
        _petals(pen, x, y, 32, 7, "#f6c915", CREAM)
    return image


def tea_facts() -> Image.Image:
    image, pen = _sheet(200, 440, "#f2c14e")
    _write(pen, 100, 80, "20", 110, "#14573a")
    _small_print(pen, 30, 170, 140, 7, "#14573a")
    _barcode(pen, 45, 345)
    return image


def soda() -> Image.Image:
    image, pen = _sheet(800, 440, "#ff7b1c")
    for lift, colour in ((0, CREAM), (22, "#5b2a9d")):
        wave = [(x, 290 + lift + 62 * np.sin(x * np.pi / 400)) for x in range(0, 801, 8)]
        pen.polygon([*wave, (800, 440), (0, 440)], colour)
    _write(pen, 400, 140, "FIZZ", 92, "white")
    pen.circle((170, 170), 78, CREAM, "#d9480f", 10)
    _petals(pen, 170, 170, 42, 8, "#ffa62b", CREAM)
    for x, y, radius in ((560, 330, 24), (615, 385, 14), (650, 305, 30), (470, 375, 17), (590, 150, 20), (640, 80, 28)):
        pen.circle((x, y), radius, outline=CREAM, width=6)
    _small_print(pen, 700, 60, 90, 7, "#5b2a9d")
    return image


def porcelain() -> Image.Image:
    image, pen = _sheet(1000, 400, "#f7f8fb")
    pen.rectangle((0, 0, 1000, 42), COBALT)
    pen.rectangle((0, 310, 1000, 400), COBALT)
    for x in range(20, 1000, 40):
        pen.circle((x, 42), 19, COBALT)
    pen.line([(x, 195 + 42 * np.sin(x * np.pi / 125)) for x in range(0, 1001, 5)], "#6f9be0", 7)
    _petals(pen, 500, 190, 54, 8, COBALT, "#f2b134")
    for x, y, radius, colour in ((365, 215, 24, COBALT), (640, 160, 30, "#6f9be0"), (800, 230, 22, COBALT)):
        _petals(pen, x, y, radius, 6, colour, "#f2b134")
    for x, y, radius in ((60, 160, 36), (160, 225, 26), (930, 190, 40)):
        _petals(pen, x, y, radius, 5, "#d6455d", COBALT)
    return image
