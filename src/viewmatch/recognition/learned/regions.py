"""Region proposals for objects that fit no homography, from patches that match the foreground of taught views."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from viewmatch.media.picture import Box, Picture
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.learned.correspondences import correspond
from viewmatch.recognition.learned.extraction import Dinov2, Patches
from viewmatch.recognition.learned.proposer import PatchIndex
from viewmatch.recognition.proposers.protocol import Query


@dataclass(frozen=True)
class Regions:
    extractor: Dinov2 = Dinov2(576)
    """A finer grid than that of the views, since an object covers only a part of the frame."""
    shortlist: int = 256
    views: int = 8
    most: int = 4
    """Each region costs another pass through the network."""
    least_patches: int = 6
    least_cosine: float = 0.3
    margin: float = 0.3
    """The margin on each side of a region that is recognised. Finding its foreground needs some backdrop."""

    def propose(self, query: Query, index: PatchIndex, sought: Sequence[int], taken: Sequence[Box]) -> list[Box]:
        """The likeliest boxes first, in pixels of the user's picture, without those that are already `taken`."""
        token, seen = query.features.extracted(self.extractor)
        views = index.vectors.search(token[None], self.shortlist, index.patches.keys() - set(sought))[0].tolist()
        views.sort(key=lambda view: -correspond(seen, index.patches[view]).shown)
        best = [index.patches[views[row]] for row in query.views.spread(views, 2, self.views)]
        boxes: list[Box] = []
        for _, box in sorted((one for taught in best for one in self.of(query.features, seen, taught)), reverse=True):
            if len(boxes) < self.most and is_free(box, [*taken, *boxes]):
                boxes.append(box)
        return boxes

    def of(self, features: Features, seen: Patches, taught: Patches) -> Iterator[tuple[float, Box]]:
        """Yield the strength and the box of each connected group of patches that match the view's foreground."""
        pairs = correspond(seen, taught)
        on_the_thing = np.minimum(3 * taught.foreground / taught.foreground.max(), 1)
        strengths = (pairs.cosines * on_the_thing[pairs.nearest]).reshape(seen.rows, seen.columns)
        smooth = ndimage.median_filter(strengths, 3)
        parts, _ = ndimage.label(smooth > max(0.6 * smooth.max(), self.least_cosine))
        (x, y), scale = features.picture.origin, features.picture.scale
        across, down = scale * features.width / seen.columns, scale * features.height / seen.rows
        for number, (rows, columns) in enumerate(ndimage.find_objects(parts), 1):
            if len(own := np.sort(strengths[parts == number])) >= self.least_patches:
                width, height = (columns.stop - columns.start) * across, (rows.stop - rows.start) * down
                strength = float(own[-self.least_patches :].mean() * len(own) ** 0.1)
                yield strength, Box(x + columns.start * across, y + rows.start * down, width, height)

    def around(self, picture: Picture, box: Box) -> Picture | None:
        """The crop around the box with its margin, or None if too little of it is inside the picture."""
        corner, size = np.subtract(box[:2], picture.origin), np.array(box[2:])
        ends = np.array([corner - self.margin * size, corner + (1 + self.margin) * size]) / picture.scale
        (left, top), (right, bottom) = ends.round().clip(0, picture.pixels.shape[1::-1]).astype(int).tolist()
        if min(right - left, bottom - top) < 16:
            return None
        origin = picture.origin[0] + left * picture.scale, picture.origin[1] + top * picture.scale
        return Picture(np.ascontiguousarray(picture.pixels[top:bottom, left:right]), None, picture.scale, origin)


def is_free(box: Box, taken: Sequence[Box]) -> bool:
    """Whether the box is neither mostly inside one of the `taken` boxes, nor mostly around one."""

    def is_nested(other: Box) -> bool:
        overlap, areas = box.overlap(other), (box.width * box.height, other.width * other.height)
        return overlap * sum(areas) / (1 + overlap) > 0.5 * min(areas)

    return not any(map(is_nested, taken))
