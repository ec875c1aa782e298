"""A taught view beside a picture, with a line for each pair of keypoints that agrees with its placement."""

import numpy as np
from PIL import Image, ImageDraw

from viewmatch.arrays import Doubles
from viewmatch.drawing.palette import INK, PAPER
from viewmatch.drawing.sheet import GAP, TEXT_SIZE
from viewmatch.drawing.text import draw_text, line_height
from viewmatch.geometry.transforms import transformed
from viewmatch.media.transform import to_image
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.keypoint_extraction import KeypointExtractor
from viewmatch.verification.correspondence import inliers

MOST_LINES = 40
COLOUR = (0, 190, 160)


def corresponding_points(query: Features, view: Features, matrix: Doubles) -> tuple[Doubles, Doubles]:
    """(pairs, 2) in the view and in the query. `matrix` takes the view's cut-out into the query."""
    taught, seen = KeypointExtractor().taught(view), KeypointExtractor().seen(query, everywhere=True)
    weights, places = inliers(taught._replace(frames=taught.frames.astype(np.float32)), seen, matrix)
    return transformed(view.from_cutout, places[weights > 0]), seen.frames[weights > 0, :2].astype(float)


def draw_correspondences(query: Features, view: Features, matrix: Doubles, width: int, side: int) -> Image.Image:
    """A strip of this width, in which each picture is at most `side` high."""
    strip, ends = Image.new("RGB", (width, side + line_height(TEXT_SIZE) + GAP + 3), PAPER), []
    sources, targets = corresponding_points(query, view, matrix)
    for features, points, middle in ((query, targets, 0.27), (view, sources, 0.76)):
        zoom = min(side / features.height, 0.44 * width / features.width)
        size = max(round(zoom * features.width), 1), max(round(zoom * features.height), 1)
        image = to_image(features.picture).convert("RGBA").resize(size, Image.Resampling.LANCZOS)
        corner = round(middle * width - size[0] / 2), (side - size[1]) // 2
        strip.paste(image, corner, image)
        ends.append(zoom * points[:: max(-(-len(points) // MOST_LINES), 1)] + corner)
    draw = ImageDraw.Draw(strip)
    for start, stop in zip(*(points.tolist() for points in ends), strict=True):
        draw.line([*start, *stop], COLOUR)
        for end in (start, stop):
            draw.circle(end, 2, COLOUR, "white")
    shown = f"; {len(ends[0])} are drawn" if len(ends[0]) < len(sources) else ""
    caption = f"{len(sources)} pairs of keypoints agree with this placement{shown}"
    draw_text(strip, (GAP, side + 3), caption, TEXT_SIZE, INK, width - 2 * GAP)
    return strip
