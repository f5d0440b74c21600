"""Wind as a bearing that it comes from, and as the components that can be averaged."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def wind_components(speed: ArrayLike, from_bearing: ArrayLike) -> tuple[NDArray, NDArray]:
    """Eastward and northward wind. A calm is zero whether or not it has a bearing.

    The spread paper interpolates bearings, which turns 350 and 10 into 180. We interpolate these instead.
    """
    speed = np.asarray(speed)
    angle = np.radians(np.where(speed == 0, 0, from_bearing))
    return -np.sin(angle) * speed, -np.cos(angle) * speed


def wind_bearing(east: ArrayLike, north: ArrayLike) -> NDArray:
    """Degrees clockwise from north that the wind comes from; NaN in a calm."""
    bearing = (np.degrees(np.arctan2(east, north)) + 180) % 360
    return np.where(np.hypot(east, north) > 1e-6, bearing, np.nan)
