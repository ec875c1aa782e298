"""Local orientation as a double angle, which is the same for a gradient and its opposite."""

import numpy as np
from numpy.typing import NDArray


def double_angle(plane: NDArray[np.number]) -> NDArray[np.float64]:
    """arg((∂x + i∂y)²) of a (height, width) plane, in turns from 0 to 1: equation 6 of Felsberg and Hedborg.

    The derivatives are central differences, with y downward and the border repeated. An upright edge gives 0, a level
    edge 1/2, and a flat neighbourhood 0.
    """
    padded = np.pad(plane.astype(np.float64), 1, mode="edge")
    gradient = padded[1:-1, 2:] - padded[1:-1, :-2] + 1j * (padded[2:, 1:-1] - padded[:-2, 1:-1])
    return np.angle(gradient**2) / (2 * np.pi) % 1
