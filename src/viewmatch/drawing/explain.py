"""Why a match was made: the query, the taught view laid over it, where the two agree, and their keypoints."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from scipy.ndimage import gaussian_filter

from viewmatch.arrays import Doubles
from viewmatch.drawing.annotate import caption, draw_outline
from viewmatch.drawing.correspondences import draw_correspondences
from viewmatch.drawing.palette import label_colour
from viewmatch.drawing.sheet import contact_sheet
from viewmatch.features.colourless import LUMA, are_grey
from viewmatch.features.cutout import Cutout
from viewmatch.geometry.transforms import corners as rectangle
from viewmatch.geometry.transforms import nearest_similarity, stretch, through_points
from viewmatch.media.picture import Picture
from viewmatch.media.transform import shrink, to_image
from viewmatch.recognition.dense import DenseVerifier
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.placement import matrix_of
from viewmatch.recognition.results import Detection, Match
from viewmatch.verification.comparison import SEEN_ENERGY, TAUGHT_ENERGY, compare
from viewmatch.verification.overlay import CELL, grid_spacing, make_template
from viewmatch.verification.photometric import FAINT, correlations

SIDE = 320
AGREE = np.array([0, 190, 160])
DIFFER = np.array([255, 90, 30])
"""Teal and orange, which stay apart for colour-blind readers."""
TOLERANCE = 30.0
"""The difference in colour, of 255, at which a pixel is drawn as half agreeing."""
DETAIL = 64
"""Pictures are compared at about this many pixels across the taught view, so that a slight shift does no harm."""


def explain(query: Picture, taught: Picture, match: Match, *, narrow: bool = False) -> Image.Image:
    """Three panels, side by side or if `narrow` in a column, and below them the correspondences.

    `taught` is the first candidate's view. Without `match.corners` it is stretched over the query, and no
    correspondences are drawn.
    """
    small = shrink(query, 2 * SIDE)
    height, width = small.pixels.shape[:2]
    size = max(round(width * SIDE / max(width, height)), 1), max(round(height * SIDE / max(width, height)), 1)
    shown = to_image(small).convert("RGBA").resize(size, Image.Resampling.LANCZOS)
    corners = _corners_in_panel(query, match, size)
    is_aligned, seen, view = corners is not None, Features(small), Features(taught)
    if corners is None:
        corners = rectangle(0, 0, *size)
    elif view.mask is not None:
        # A plain backdrop took no part in the alignment, so it should neither agree nor differ.
        taught = Picture(taught.pixels * view.mask[..., None], view.mask)
    warped = warp_view(taught, corners, size)
    shared = (np.asarray(shown)[..., 3] >= 128) & (np.asarray(warped)[..., 3] >= 128)
    extent = float(np.linalg.norm(corners[2] - corners[0]))
    agreeing = agreement(np.asarray(shown)[..., :3], np.asarray(warped)[..., :3], shared, extent / DETAIL / 2)
    if match.corners and is_aligned:
        matrix = matrix_of(seen, view.cutout, match.corners)
        agreeing *= _structural_agreement(seen, view.cutout, matrix, size)
    tinted = _tinted(shown, agreeing, shared)
    if is_aligned:
        draw_outline(shown, corners, label_colour(match.label))
    closest = match.candidates[0] if match.candidates else None
    name = f"view {closest.view} of {closest.label}" if closest else "taught view"
    share = f"{np.mean(agreeing[shared] >= 0.5):.0%} of it agrees" if shared.any() else "they do not overlap"
    panels = [
        (shown, f"query\n{caption(match)}"),
        (warped, f"{name}\n{placement_text(match) if is_aligned else 'not aligned: stretched over the query'}"),
        (tinted, f"{share}\nteal agrees, orange differs"),
    ]
    sheet = contact_sheet([[panel] for panel in panels] if narrow else [panels], SIDE)
    if not is_aligned:
        return sheet
    strip = draw_correspondences(seen, view, matrix, sheet.width, SIDE // 2 if narrow else SIDE)
    return Image.fromarray(np.vstack([np.asarray(sheet), np.asarray(strip)]))


def agreement(
    query: NDArray[np.uint8], taught: NDArray[np.uint8], shared: NDArray[np.bool_], blur: float
) -> NDArray[np.float64]:
    """From 0 to 1 for each pixel of two aligned pictures, after allowing each colour a gain for the light."""
    if not shared.any():
        return np.zeros(shared.shape)
    weight = np.maximum(gaussian_filter(shared.astype(float), blur), 1e-6)[..., None]
    seen, known = (
        gaussian_filter(pixels * shared[..., None].astype(float), (blur, blur, 0)) / weight
        for pixels in (query, taught)
    )
    if are_grey(query[shared].T / 255) or are_grey(taught[shared].T / 255):
        seen, known = (pixels @ np.array(LUMA)[:, None] for pixels in (seen, known))
    # The median ignores what hides a part of the thing, and black says nothing about the light.
    lit = shared & (known.max(axis=2) >= known[shared].mean())
    gain = np.median((seen[lit] + 1) / (known[lit] + 1), axis=0)
    # Light changes brightness a lot but colour only a little; a free gain would turn any plain thing into any other.
    brightness = np.clip(np.exp(np.log(gain).mean()), 0.25, 4)
    gain = np.clip(gain, brightness / 1.35, brightness * 1.35)
    difference = np.sqrt(np.mean((seen - np.minimum(known * gain, 255)) ** 2, axis=2)) / min(brightness, 1)
    return shared / (1 + (difference / TOLERANCE) ** 4)


def _structural_agreement(query: Features, view: Cutout, matrix: Doubles, size: tuple[int, int]) -> Doubles:
    """The agreement of fine structure, from 0 to 1 for each pixel of a panel. Plain parts count as agreeing."""
    settings = DenseVerifier()
    template = make_template(view, grid_spacing(view, settings.compared, nearest_similarity(matrix)[2]))
    comparison = compare(query.pyramid, template, matrix, settings.displacement, query.grey or view.grey)
    energy = np.maximum(comparison.cells[TAUGHT_ENERGY], comparison.cells[SEEN_ENERGY])
    residuals = np.clip((0.75 - correlations(comparison)) / 0.45, 0, 1) * energy / (energy + FAINT)
    to_panel = stretch(size[0] / query.width, size[1] / query.height) @ matrix @ template.matrix
    to_cells = np.linalg.inv(to_panel @ stretch(CELL, CELL, CELL, CELL))
    numbers = (to_cells / to_cells[2, 2]).ravel()[:8].tolist()
    image = Image.fromarray(residuals.astype(np.float32))
    return 1 - np.asarray(image.transform(size, Image.Transform.PERSPECTIVE, numbers, Image.Resampling.BILINEAR), float)


def _corners_in_panel(query: Picture, match: Match, size: tuple[int, int]) -> NDArray[np.float64] | None:
    if match.corners is None:
        return None
    corners = (np.array(match.corners) - query.origin) / query.scale * size / query.pixels.shape[1::-1]
    area = np.linalg.det([corners[1] - corners[0], corners[3] - corners[0]])
    return corners if abs(area) >= 1 else None


def warp_view(taught: Picture, corners: NDArray[np.float64], size: tuple[int, int]) -> Image.Image:
    image = to_image(taught).convert("RGBA")
    # The warp takes single samples, so a view that it makes smaller is smoothed first.
    reduction = float(np.hypot(*image.size) / np.linalg.norm(corners[2] - corners[0]))
    if reduction > 1.5:
        image = image.filter(ImageFilter.BoxBlur(reduction / 2 - 0.5))
    homography = through_points(corners, rectangle(0, 0, *image.size)).ravel()[:8]
    return image.transform(size, Image.Transform.PERSPECTIVE, homography.tolist(), Image.Resampling.BICUBIC)


def _tinted(query: Image.Image, agreeing: NDArray[np.float64], shared: NDArray[np.bool_]) -> Image.Image:
    grey = np.asarray(query.convert("L"), dtype=float)[..., None]
    tint = DIFFER + agreeing[..., None] * (AGREE - DIFFER)
    return Image.fromarray(np.where(shared[..., None], 0.6 * tint + 0.4 * grey, 170 + 0.3 * grey).astype(np.uint8))


def placement_text(match: Match | Detection) -> str:
    if match.angle is None or match.scale is None:
        return "aligned"
    return f"turned by {round(match.angle)}°, at {match.scale:.2f}× its size"
