"""The density of a picture, for those who study the methods or do their own matching."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from viewmatch.errors import UsageError
from viewmatch.media.reading import PictureLike, read_picture
from viewmatch.recognition.methods import make_method


def encode(
    picture: PictureLike, method: str = "p-channels", bgr: bool = False, **settings: Any
) -> NDArray[np.floating]:
    """The density that a published method makes of every visible pixel of the picture.

    With `p-channels` it has one axis for each feature, then y and x, and sums to 1. `settings` are the method's own,
    such as `features="rgb"`. `bgr` says that an array is in OpenCV's channel order.
    """
    encoder = getattr(make_method(method, **settings), "encode", None)
    if encoder is None:
        raise UsageError(f"the method {method} has no single density to encode; choose p-channels or receptive-fields")
    return encoder(read_picture(picture, bgr=bgr))
