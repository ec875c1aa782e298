"""A soft foreground, for pictures in which no outline is sharp enough to segment along.

A pixel's minimum barrier distance is the least range of colour along any path from the border to it (Zhang et al.
2015). Shading and soft shadows have little range, so they stay backdrop.
"""

import numpy as np

from viewmatch.arrays import Floats
from viewmatch.jit import kernel

PLAIN = 0.05
"""A backdrop has plainness 0.5 if neighbouring pixels differ by this share of the foreground's contrast."""


def soft_foreground(colours: Floats) -> tuple[Floats, float]:
    """From (3, height, width) colours: each pixel's foreground weight, and the backdrop's plainness, both 0 to 1."""
    red, green, blue = np.log(colours + (0.25 * colours.mean() + 0.02))
    planes = np.array([(red + green + blue) / 6, red - green, (red + green) / 2 - blue])
    distances = barrier_distances(planes)
    contrast = np.partition(distances.ravel(), -(top := distances.size // 64 + 1))[-top] + 1e-3
    foreground = ((distances / contrast - 0.3) / 0.4).clip(0, 1)
    corner = planes[:, :-1, :-1]
    slopes = (abs(planes[:, 1:, :-1] - corner) + abs(planes[:, :-1, 1:] - corner)).sum(axis=0)
    return foreground, float(1 / (1 + (slopes[foreground[:-1, :-1] < 0.1].mean() / contrast / PLAIN) ** 2))


@kernel
def barrier_distances(planes: Floats) -> Floats:
    """The minimum barrier distance, summed over the planes. Three raster scans give a close upper bound."""
    count, height, width = planes.shape
    distances, highest, lowest = np.zeros((height, width), np.float32), planes.copy(), planes.copy()
    distances[1:-1, 1:-1] = np.inf
    for step in (1, -1, 1):
        for row in range(1, height - 1):
            y = row if step > 0 else height - 1 - row
            for column in range(1, width - 1):
                x = column if step > 0 else width - 1 - column
                for v, u in ((y - step, x), (y, x - step)):
                    barrier = np.float32(0)
                    for c in range(count):
                        barrier += max(highest[c, v, u], planes[c, y, x]) - min(lowest[c, v, u], planes[c, y, x])
                    if barrier < distances[y, x]:
                        distances[y, x] = barrier
                        for c in range(count):
                            highest[c, y, x] = max(highest[c, v, u], planes[c, y, x])
                            lowest[c, y, x] = min(lowest[c, v, u], planes[c, y, x])
    return distances
