"""Pictures staged from public data: COIL-100's objects on backdrops cut from panoramas, through an imperfect camera."""

from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from viewmatch.media.picture import Box, Picture

PAL = 720, 576


def read_rgb(path: Path) -> np.ndarray:
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)


def as_bytes(pixels: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.clip(pixels + 0.5, 0, 255).astype(np.uint8))


def in_grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


@cache
def _sheet(data: Path, number: int) -> np.ndarray:
    sheet = read_rgb(data / "coil-100" / f"obj{number}.webp")
    return sheet.reshape(8, 128, 9, 128, 3).swapaxes(1, 2).reshape(72, 128, 128, 3)


@cache
def _cut_out(data: Path, number: int, yaw: int) -> np.ndarray:
    view = _sheet(data, number)[yaw // 5]
    lit = np.pad(np.uint8(cv2.medianBlur(view.max(axis=2), 3) > 48), 12)
    whole = ndimage.binary_fill_holes(cv2.morphologyEx(lit, cv2.MORPH_CLOSE, np.ones((7, 7))))
    return np.dstack([view, cv2.erode(255 * np.uint8(whole), np.ones((3, 3)))[12:-12, 12:-12]])


@cache
def _panoramas(data: Path) -> list[np.ndarray]:
    paths = sorted((data / "panoramas").glob("*.jpg"))
    return [cv2.resize(read_rgb(path), (3072, 1536), interpolation=cv2.INTER_AREA) for path in paths]


class Stage:
    """Seeded draws from the folder of public data."""

    def __init__(self, data: Path, seed: int) -> None:
        self.data, self.random = data, np.random.default_rng(seed)

    def view(self, number: int, yaw: int) -> np.ndarray:
        """COIL-100's object `number`, from 1 to 100, at a multiple of 5 degrees."""
        return _sheet(self.data, number)[yaw % 360 // 5]

    def cut_out(self, number: int, yaw: int) -> np.ndarray:
        """The same with its dark backdrop transparent."""
        return _cut_out(self.data, int(number), int(yaw) % 360)

    def taught_cut_out(self, number: int, yaw: int) -> Picture:
        rgba = self.cut_out(number, yaw)
        left, top, width, height = cv2.boundingRect(rgba[..., 3])
        rgba = rgba[top : top + height, left : left + width]
        return Picture(np.ascontiguousarray(rgba[..., :3] * (rgba[..., 3:] > 0)), rgba[..., 3] > 0)

    @cached_property
    def groceries(self) -> dict[str, list[np.ndarray]]:
        """The Grocery Store Dataset's photos for teaching. Its test photos are left to the trials."""
        folders = sorted((self.data / "grocery" / "teach").iterdir())
        return {folder.name: [read_rgb(path) for path in sorted(folder.glob("*.jpg"))] for folder in folders}

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def backdrop(self, width: int, height: int) -> np.ndarray:
        panoramas = _panoramas(self.data)
        panorama = panoramas[self.random.integers(len(panoramas))]
        zoom = min(self.random.uniform(1, 2.5), 1000 / height, 2000 / width)
        wide, high = round(width * zoom), round(height * zoom)
        left, top = self.random.integers(3072 - wide), self.random.integers(250, 1300 - high)
        return cv2.resize(panorama[top : top + high, left : left + wide], (width, height), interpolation=cv2.INTER_AREA)

    def paste(
        self,
        frame: np.ndarray,
        rgba: np.ndarray,
        centre: tuple[float, float],
        scale: float,
        angle: float = 0,
        hidden: float = 0,
    ) -> Box:
        """Draw on `frame`, turned anticlockwise by `angle` degrees and with a share `hidden`, and say where."""
        if scale < 0.7:
            rgba = cv2.GaussianBlur(rgba, (0, 0), 0.35 / scale)
        middle = (np.array(rgba.shape[1::-1]) - 1) / 2
        placement = cv2.getRotationMatrix2D(tuple(middle), angle, scale)
        placement[:, 2] += centre - middle
        placed = cv2.warpAffine(rgba, placement, frame.shape[1::-1])
        left, top, width, height = cv2.boundingRect(placed[..., 3])
        window = np.s_[top : top + height, left : left + width]
        alpha = placed[window][..., 3:] / np.float32(255)
        frame[window] = as_bytes(placed[window][..., :3] * alpha + frame[window] * (1 - alpha))
        if hidden and placed[..., 3].max() > 127:
            self.cover(frame, placed[..., 3] > 127, hidden)
        return Box(*cv2.boundingRect(np.uint8(placed[..., 3] > 127)))

    def hide(self, frame: np.ndarray, box: Box, share: float) -> None:
        """Cover this share of the box with a piece of some backdrop."""
        aspect = self.random.uniform(share**0.25, share**-0.25)
        width, height = max(int(box.width * share**0.5 * aspect), 1), max(int(box.height * share**0.5 / aspect), 1)
        left = int(box.left + self.random.uniform(0, box.width - width))
        top = int(box.top + self.random.uniform(0, box.height - height))
        frame[top : top + height, left : left + width] = self.backdrop(width, height)

    def cover(self, frame: np.ndarray, shown: np.ndarray, share: float) -> None:
        """Put a square of some backdrop in front of this share of the pixels that are true in `shown`."""
        rows, columns = np.nonzero(shown)
        y, x = self.random.integers([rows.min(), columns.min()], [rows.max() + 1, columns.max() + 1])
        reach = int(np.quantile(np.maximum(abs(rows - y), abs(columns - x)), share) + 0.5)
        window = frame[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
        window[:] = self.backdrop(*window.shape[1::-1])

    def relit(self, rgba: np.ndarray) -> np.ndarray:
        """As under other lamps and from a little higher or lower: new shade, new highlights, a slight warp."""
        height, width, _ = rgba.shape

        def field(side: int, deviation: float) -> np.ndarray:
            coarse = np.float32(self.random.normal(0, deviation, (side, side)))
            return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)

        strength, colours = self.random.uniform(0.3, 1), rgba[..., :3].astype(np.float32)
        colours *= np.exp(field(3, 0.2 * strength) + field(9, 0.08 * strength))[..., None]
        colours += np.maximum(field(16, 70 * strength) - 120 * strength, 0)[..., None]
        colours += self.random.uniform(0, 0.25 * strength) * (self.backdrop(width, height).mean((0, 1)) - colours)
        rows, columns = np.mgrid[:height, :width].astype(np.float32)
        columns, rows = columns + field(4, 2 * strength), rows + field(4, 2 * strength)
        return cv2.remap(np.dstack([as_bytes(colours), rgba[..., 3]]), columns, rows, cv2.INTER_LINEAR)

    def elsewhere(self, number: int, yaw: int) -> np.ndarray:
        """A cut-out that is sometimes relit."""
        return self.relit(self.cut_out(number, yaw)) if self.chance(0.3) else self.cut_out(number, yaw)

    def nothing(self, width: int, height: int) -> np.ndarray:
        """A frame without any object: a backdrop, a blur of one, noise, or stripes."""
        kind, random = self.random.integers(6), self.random
        if kind == 0:
            cells = random.integers(256, size=(*random.integers(2, 100, 2), random.choice([1, 3])), dtype=np.uint8)
            return cv2.resize(np.broadcast_to(cells, (*cells.shape[:2], 3)).copy(), (width, height))
        if kind == 1:
            waves = np.sin(
                np.hypot(*(np.mgrid[:height, :width] - random.uniform(-50, 200, (2, 1, 1)))) / random.uniform(2, 90)
            )
            return as_bytes(random.uniform(0, 255, 3) + waves[..., None] * random.uniform(0, 100))
        return cv2.GaussianBlur(self.backdrop(width, height), (0, 0), random.uniform(2, 20) if kind == 2 else 0.3)

    def part(self, colour: np.ndarray) -> np.ndarray:
        """A plain flat cut-out in this colour, as on a conveyor: round, angular or notched, perhaps with a hole."""
        random, corners = self.random, self.random.choice([3, 4, 4, 5, 6, 8, 40])
        turns = (np.arange(corners) + random.normal(0, 0.15 * (corners < 40), corners)) / corners
        radii = 60 * (1 - (corners in (5, 6, 8)) * random.choice([0, 0.5]) * random.random(corners))
        outline = radii * np.exp(2j * np.pi * turns)
        points = np.column_stack([outline.real, outline.imag * random.choice([1, 1, 0.7, 0.45])]) + 64
        alpha = cv2.fillPoly(np.zeros((128, 128), np.uint8), [np.int32(points)], 255, cv2.LINE_AA)
        if self.chance(0.2):
            cv2.circle(alpha, (64, 64), int(random.integers(6, 14)), 0, -1, cv2.LINE_AA)
        return np.dstack([np.full((128, 128, 3), colour, np.uint8), alpha])

    def parts(self, count: int) -> list[np.ndarray]:
        """Parts in only two colours, so that the outline has to tell them apart. No two have nearly the same one."""
        colours, parts, profiles = self.random.integers(40, 230, (2, 3)), [], []
        while len(parts) < count:
            part = self.part(colours[len(parts) % 2])
            profile = np.array(
                sorted(cv2.warpPolar(part[..., 3], (64, 90), (64, 64), 64, cv2.WARP_FILL_OUTLIERS).mean(axis=1))
            )
            if all(
                abs(profile / profile[-1] - other / other[-1]).max() > 0.17 for other in profiles[len(parts) % 2 :: 2]
            ):
                parts.append(part)
                profiles.append(profile)
        return parts

    def painted_like(self, number: int, width: int, height: int) -> np.ndarray:
        """A surface in the colour of an object, from flat to as busy as a backdrop."""
        rgba, pattern = self.cut_out(number, 0), self.nothing(width, height).mean(axis=2, keepdims=True)
        contrast = self.random.choice([0.02, 0.1, 0.3]) / (pattern.std() + 1)
        return as_bytes(np.median(rgba[rgba[..., 3] > 0, :3], axis=0) * (1 + contrast * (pattern - pattern.mean())))

    def photograph(self, pixels: np.ndarray, often: float) -> np.ndarray:
        """Each of a camera's and a lamp's faults, with this probability."""
        random, light = self.random, pixels.astype(np.float32)
        if self.chance(1.5 * often):
            light *= random.uniform(0.4, 1.2)
        if self.chance(1.5 * often):
            light *= np.exp(random.normal(0, 0.1) * np.array([1, 0, -1]) + random.normal(0, 0.015, 3)).astype(
                np.float32
            )
        if self.chance(often):
            across, down = (
                np.linspace(-1, 1, side, dtype=np.float32) * random.normal(0, 0.15) for side in light.shape[1::-1]
            )
            light *= np.exp(across + down[:, None])[..., None]
        if self.chance(0.7 * often):
            light = 255 * (light / 255) ** random.uniform(0.75, 1.3) + random.uniform(0, 12)
        if self.chance(0.7 * often):
            light = cv2.GaussianBlur(light, (0, 0), random.uniform(0.5, 1.6))
        if not self.chance(often):
            return as_bytes(light)
        noisy = as_bytes(light + random.uniform(2, 9) * random.standard_normal(light.shape, np.float32))
        return cv2.imdecode(cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], cv2.IMREAD_COLOR)
