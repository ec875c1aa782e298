"""The P-channels of a picture."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from viewmatch.density.p_channels import Axis, encode_p_channels
from viewmatch.features.colour import hue_saturation_value
from viewmatch.features.orientation import double_angle
from viewmatch.media.picture import Picture


def picture_p_channels(picture: Picture, features: str, axes: Sequence[Axis]) -> NDArray[np.float64]:
    hue, saturation, value = hue_saturation_value(picture.pixels)
    planes = {"hso": [hue, saturation, double_angle(value)], "orientation": [double_angle(value)]}.get(features)
    planes = planes or list(np.moveaxis(picture.pixels, -1, 0) / 255)
    place = (np.indices(value.shape) + 0.5) / np.reshape(value.shape, (2, 1, 1))
    samples = np.stack([*planes, *place], axis=-1)
    return encode_p_channels(samples.reshape(-1, len(axes)) if picture.mask is None else samples[picture.mask], axes)
