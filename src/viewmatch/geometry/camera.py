"""A calibrated camera: OpenCV's pinhole model, with its distortion or that of a fisheye."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from viewmatch.arrays import Doubles
from viewmatch.errors import SourceError, UsageError
from viewmatch.media.picture import Picture

COEFFICIENTS = 12
"""k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4. OpenCV's two more, for a tilted sensor, must be zero."""
NEWTON_STEPS = 12


@dataclass(frozen=True)
class Camera:
    """A calibrated camera. `cx` and `cy` follow OpenCV, where the centre of the first pixel is (0, 0).

    The methods take and return viewmatch's picture coordinates, in which that centre is (0.5, 0.5).
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    """In OpenCV's order; those left out are zero."""
    size: tuple[int, int] | None = None
    """The width and height of the pictures that it was calibrated on."""
    fisheye: bool = False
    """Whether `distortion` is k1 to k4 of the equidistant model."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "distortion", tuple(map(float, self.distortion)))
        if not (np.abs([self.fx, self.fy, self.cx, self.cy, *self.distortion]) < 1e9).all():
            raise UsageError("the camera's numbers must be finite")
        if min(self.fx, self.fy) < 1:
            raise UsageError(f"the camera's focal lengths must be in pixels, not {self.fx:g} and {self.fy:g}")
        if any(self.distortion[4 if self.fisheye else COEFFICIENTS :]):
            raise UsageError(f"the camera takes at most {COEFFICIENTS} coefficients of distortion, and a fisheye 4")
        if self.size is not None and min(self.size) < 1:
            raise UsageError("the camera's width and height must be positive")

    def for_picture(self, whole: Picture) -> Self:
        """The camera of a picture that may be a scaled copy of the calibrated ones, to within a pixel."""
        if self.size is None:
            return self
        height, width = (side * whole.scale for side in whole.pixels.shape[:2])
        across, down = width / self.size[0], height / self.size[1]
        if abs(across - down) > whole.scale / self.size[0] + whole.scale / self.size[1]:
            raise SourceError(
                f"the picture has {width:.0f} x {height:.0f} pixels, which is another shape than the"
                f" {self.size[0]} x {self.size[1]} that the camera was calibrated on"
            )
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return replace(self, fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy, size=(round(width), round(height)))

    def project(self, points: ArrayLike) -> Doubles:
        """Where (..., 3) points before the camera lie in the picture."""
        points = np.asarray(points, float)
        flat = points[..., :2] / np.maximum(points[..., 2:], 1e-9)
        return self._distorted(flat) * (self.fx, self.fy) + (self.cx + 0.5, self.cy + 0.5)

    def rays(self, pixels: ArrayLike) -> Doubles:
        """The (..., 3) points at z = 1 that project to (..., 2) places in the picture."""
        wanted = (np.asarray(pixels, float) - (self.cx + 0.5, self.cy + 0.5)) / (self.fx, self.fy)
        flat = wanted.copy()
        for _ in range(NEWTON_STEPS if self.fisheye or any(self.distortion) else 0):
            here = self._distorted(flat)
            slopes = np.stack([(self._distorted(flat + step) - here) / 1e-6 for step in 1e-6 * np.eye(2)], axis=-1)
            # Beyond the calibrated field the model folds back and has no inverse; the limit keeps the result finite.
            flat += (np.linalg.pinv(slopes) @ (wanted - here)[..., None])[..., 0].clip(-1, 1)
        return np.concatenate([flat, np.ones_like(flat[..., :1])], axis=-1)

    def _distorted(self, flat: Doubles) -> Doubles:
        if not self.fisheye and not any(self.distortion):
            return flat
        x, y = flat[..., 0], flat[..., 1]
        r2 = x * x + y * y
        coefficients = (*self.distortion, *[0.0] * COEFFICIENTS)
        if self.fisheye:
            radius = np.sqrt(r2) + 1e-12
            angle = np.arctan(radius)
            return flat * (angle * np.polyval([*coefficients[3::-1], 1], angle**2) / radius)[..., None]
        k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = coefficients[:COEFFICIENTS]
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        across = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2)
        down = y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y + r2 * (s3 + r2 * s4)
        return np.stack([across, down], axis=-1)
