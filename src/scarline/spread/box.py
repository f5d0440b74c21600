"""The box in degrees to which a forecast can be confined. It may cross the antimeridian."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scarline.errors import InputError


class Box(NamedTuple):
    west: float
    south: float
    east: float
    north: float

    def holds(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        width = self.east - self.west + 360 * (self.east < self.west)
        return (latitude >= self.south) & (latitude <= self.north) & ((longitude - self.west) % 360 <= width)


WORLD = Box(-180, -90, 180, 90)


def read_box(given: str | Sequence[float]) -> Box:
    try:
        box = Box(*map(float, given.split(",") if isinstance(given, str) else given))
    except (TypeError, ValueError):
        box = None
    if not (box and -90 <= box.south < box.north <= 90 and abs(box.west) <= 180 >= abs(box.east)):
        raise InputError(
            f"{given} is not a box. Give west, south, east and north in degrees, "
            "as in --bbox=-120.5,36.5,-118.5,38."
        )
    return box


def box_around(latitude: np.ndarray, longitude: np.ndarray, margin_m: float) -> Box:
    degrees = margin_m / 111_000
    south, north = max(latitude.min() - degrees, -90), min(latitude.max() + degrees, 90)
    margin = degrees / np.cos(np.radians(min(max(-south, north), 85)))
    offsets = (longitude - longitude[0] + 180) % 360 - 180
    west, east = (longitude[0] + np.array([offsets.min() - margin, offsets.max() + margin]) + 180) % 360 - 180
    return Box(float(west), float(south), float(east), float(north))
