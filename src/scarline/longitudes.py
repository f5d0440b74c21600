"""Longitudes across the antimeridian, for numbers, arrays and columns alike."""

from typing import Any

import numpy as np


def near_longitude(longitudes: Any, middle: float) -> Any:
    """Add or take away whole turns, to bring longitudes within 180 degrees of `middle`."""
    return longitudes - 360 * np.round((longitudes - middle) / 360)


def wrapped(longitudes: Any) -> Any:
    """From -180 up to, and not including, 180."""
    return (longitudes + 180) % 360 - 180
