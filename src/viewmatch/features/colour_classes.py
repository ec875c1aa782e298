"""Broad classes of colour, which a surface keeps under most light.

A taught colour has one class. A colour in a frame has a bit for every class that it might be under other light.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from viewmatch.features.colour import hue_saturation_value
from viewmatch.jit import kernel

HUES = 11
LIGHT, GREY, DARK, BRIGHTER, ANY = range(HUES, HUES + 5)
"""`BRIGHTER` is not a colour. It marks the brighter side of an edge."""
CLASSES = ANY + 1
_STEPS = 32
"""The levels of each channel in the table of classes, evenly spaced in the root so that dark colours keep their hue."""


def taught_class(colours: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The (n, 2) classes of (n, 3) RGB colours, for a colour camera and for a grey one."""
    hue, saturation, value = _hue_saturation_value(colours)
    neutral = np.select([value > 0.6, value < 0.25], [LIGHT, DARK], GREY)
    coloured = np.where((saturation > 0.3) & (value > 0.2), np.round(hue * HUES) % HUES, neutral)
    lightness = colours @ np.array([0.3, 0.59, 0.11]) / 255
    return np.stack([coloured, np.select([lightness > 0.6, lightness < 0.22], [LIGHT, DARK], ANY)], 1).astype(np.uint8)


def colour_response(sample: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Estimate a frame's white point from (n, 3) of its colours. It is biased to neutral, as nothing may be white."""
    palest = sample[np.argsort(sample.min(axis=1), kind="stable")[-max(len(sample) // 25, 1) :]].mean(axis=0) + 1
    level = max(np.percentile(sample.max(axis=1), 99), 64)
    return (level * np.sqrt(np.maximum(palest / palest.max(), 0.7))).astype(np.float32)


def classify_colours(planes: NDArray[np.uint8], white: NDArray[np.float32]) -> NDArray[np.uint16]:
    """The class bits of each pixel of (3, height, width) RGB planes."""
    steps = np.minimum(np.sqrt(np.arange(256) / white[:, None]) * _STEPS, _STEPS - 1).astype(np.uint16)
    return _look_up(planes, steps * np.array([[_STEPS**2], [_STEPS], [1]], np.uint16), _table())


def _hue_saturation_value(colours: NDArray[np.uint8]) -> tuple[NDArray[np.float64], ...]:
    hue, saturation, value = hue_saturation_value(colours)
    return hue, saturation * value / (value + 0.05), value  # Near black, saturation is mostly noise.


@cache
def _table() -> NDArray[np.uint16]:
    levels = (255 * ((np.arange(_STEPS) + 0.5) / _STEPS) ** 2).round().astype(np.uint8)
    hue, saturation, value = _hue_saturation_value(np.stack(np.meshgrid(*[levels] * 3, indexing="ij"), -1))
    members = {k: (abs((hue - k / HUES + 0.5) % 1 - 0.5) < 0.125) & (saturation > 0.15) for k in range(HUES)}
    members[LIGHT] = (saturation < 0.36) & (value > 0.33)
    members[GREY] = (saturation < 0.42) & (value > 0.1)
    members[DARK] = value < 0.36
    members[ANY] = members[BRIGHTER] = value >= 0
    return np.sum([member.ravel().astype(np.uint16) << bit for bit, member in members.items()], 0, np.uint16)


@kernel
def _look_up(planes: NDArray[np.uint8], steps: NDArray[np.uint16], table: NDArray[np.uint16]) -> NDArray[np.uint16]:
    red, green, blue = planes[0].ravel(), planes[1].ravel(), planes[2].ravel()
    classes = np.empty(len(red), np.uint16)
    for i in range(len(red)):
        classes[i] = table[steps[0, red[i]] | steps[1, green[i]] | steps[2, blue[i]]]
    return classes.reshape(planes.shape[1:])
