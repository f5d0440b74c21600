"""Boxes in degrees, which may cross the antimeridian."""

import math
from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple

from scarline.errors import InputError
from scarline.longitudes import near_longitude, wrapped

KM_PER_DEGREE = 111.2


class Box(NamedTuple):
    """`west` is from -180 up to 180, and `east` runs past 180 across the antimeridian."""

    west: float
    south: float
    east: float
    north: float

    @staticmethod
    def of(given: str | Iterable[float]) -> "Box":
        """From four numbers, or from their text with commas between them."""
        parts = given.split(",") if isinstance(given, str) else list(given)
        try:
            west, south, east, north = map(float, parts)
        except (TypeError, ValueError):
            west = south = east = north = math.nan
        if not (abs(west) <= 360 >= abs(east) and west != east and -90 <= south < north <= 90):
            raise InputError(
                f"{','.join(map(str, parts))} is not a box. "
                "Give west, south, east and north in degrees, such as 1.2,41.8,1.8,42.3."
            )
        return _normal(west, south, east if east > west else west + ((east - west) % 360 or 360), north)

    @staticmethod
    def around(latitude: Any, longitude: Any) -> "Box":
        """The bounds of positions that lie close together."""
        longitude = near_longitude(longitude, longitude[0])
        return _normal(*map(float, (longitude.min(), latitude.min(), longitude.max(), latitude.max())))

    def __str__(self) -> str:
        return ",".join(f"{side:.6f}".rstrip("0").rstrip(".") for side in self)

    def padded(self, km: float) -> "Box":
        rise = km / KM_PER_DEGREE
        south, north = max(self.south - rise, -90), min(self.north + rise, 90)
        run = rise / max(math.cos(math.radians(max(-south, north))), 0.1)
        return _normal(self.west - run, south, self.east + run, north)

    def snapped(self, step: float) -> "Box":
        """Widened to whole steps, so that nearly equal boxes share their downloads."""
        west, south = (math.floor(round(side / step, 6)) * step for side in self[:2])
        east, north = (math.ceil(round(side / step, 6)) * step for side in self[2:])
        return _normal(west, max(south, -90), east, min(north, 90))

    def halves(self) -> list["Box"]:
        """The box, cut in two if it crosses the antimeridian."""
        if self.east <= 180:
            return [self]
        return [self._replace(east=180), self._replace(west=-180, east=round(self.east - 360, 6))]

    def tiles(self, step: float) -> list["Box"]:
        """The squares of a world-wide lattice that the box reaches."""
        west, south, east, north = (round(side / step) for side in self.snapped(step))
        return [
            _normal(column * step, row * step, (column + 1) * step, (row + 1) * step)
            for row, column in product(range(south, north), range(west, east))
        ]

    def overlap(self, other: "Box") -> "Box | None":
        west = self.west + 360 * round((other.west + other.east - self.west - self.east) / 720)
        west, east = max(west, other.west), min(west + self.east - self.west, other.east)
        south, north = max(self.south, other.south), min(self.north, other.north)
        return _normal(west, south, east, north) if east - west > 1e-6 and south < north else None

    def holds(self, latitude: Any, longitude: Any) -> Any:
        across = (longitude - self.west) % 360 <= self.east - self.west
        return across & (latitude >= self.south) & (latitude <= self.north)


WORLD = Box(-180, -90, 180, 90)


def _normal(west: float, south: float, east: float, north: float) -> Box:
    width = min(east - west, 360)
    west = -180 if width == 360 else wrapped(round(west, 6))
    return Box(*(round(side, 6) for side in (west, south, west + width, north)))
