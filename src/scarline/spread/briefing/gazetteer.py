"""Named places and their time zones, offline."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyproj

from scarline.detections import sphere
from scarline.spread.briefing.compass import compass_point

FILE = Path(__file__).with_name("gazetteer.npz")
PER_DEGREE = 1000
CREDIT = {"text": "Place names from GeoNames (CC BY 4.0)", "url": "https://www.geonames.org"}
_EARTH = pyproj.Geod(ellps="WGS84")


@dataclass(frozen=True)
class Place:
    """The named place nearest to a fire's recent detections."""

    name: str
    region: str
    """The country, or in the United States the state."""
    time_zone: str
    distance_km: float
    """To the nearest of those detections."""
    direction: str
    """In which that detection lies, as seen from the place."""

    def __str__(self) -> str:
        name = f"{self.name}, {self.region}"
        return (
            f"at {name}" if self.distance_km < 1 else f"{self.distance_km:,.0f} km {self.direction} of {name}"
        )


class Gazetteer:
    def __init__(self) -> None:
        with np.load(FILE) as stored:
            self.latitude, self.longitude = stored["latitude"] / PER_DEGREE, stored["longitude"] / PER_DEGREE
            self.size, self._region, self._regions = stored["size"], stored["region"], stored["regions"]
            self.names = stored["names"].tobytes().decode().split("\n")
        self._tree = sphere.tree(sphere.to_points(self.latitude, self.longitude))

    def nearest(self, latitude: np.ndarray, longitude: np.ndarray) -> Place:
        """The place that is nearest to any of these positions."""
        distance, index = self._tree.query(sphere.to_points(latitude, longitude))
        closest = distance.argmin()
        place = index[closest]
        bearing, _, metres = _EARTH.inv(
            self.longitude[place], self.latitude[place], longitude[closest], latitude[closest]
        )
        zone, region = self._regions[self._region[place]].split(" ", 1)
        return Place(self.names[place], region, zone, round(metres / 1000, 1), compass_point(bearing))

    def around(self, latitude: float, longitude: float, metres: float) -> np.ndarray:
        """The indices of the places in a circle, the most populous first."""
        centre = sphere.to_points(np.array(latitude), np.array(longitude))
        found = np.array(self._tree.query_ball_point(centre, metres, return_sorted=True), int)
        return found[np.argsort(-self.size[found].astype(int), kind="stable")]


@cache
def gazetteer() -> Gazetteer:
    return Gazetteer()
