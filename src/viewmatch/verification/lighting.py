"""How unlikely the light is that a comparison had to assume."""

import math

import numpy as np

from viewmatch.features.cutout import Cutout
from viewmatch.verification.comparison import Comparison


def lighting(comparison: Comparison, cutout: Cutout) -> dict[str, float]:
    """`tint` and `exposure` are the change of light, in logarithms.

    `shade` is as much of the exposure as the backdrop belies: if that is unchanged, the thing is of another shade.
    """
    red, green, blue = np.log(comparison.gains).tolist()
    # Lamps and daylight differ along blue against red. A cast toward green or purple is rarer.
    tint, exposure, shade = math.hypot(red - blue, 2 * (2 * green - red - blue)), (red + green + blue) / 3, 0.0
    if any(cutout.backdrop):
        *around, deviation = comparison.surroundings.tolist()
        changes = [math.log((now + 0.03) / (then + 0.03)) for now, then in zip(around, cutout.backdrop, strict=True)]
        change = sum(changes) / 3
        is_same_backdrop = 1 / (1 + (deviation / 0.04) ** 2 + ((max(changes) - min(changes)) / 0.1) ** 2)
        shade = (
            is_same_backdrop
            * min(abs(exposure - change), abs(exposure) + 0.1, 1)
            * (0.3 + 0.7 / (1 + (change / 0.15) ** 2))
        )
    return {"tint": tint, "exposure": abs(exposure), "shade": shade}
