"""The fires of a region at an issue time, arranged as training and forecasting both need them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyproj
from scipy.spatial import KDTree

from scarline.detections import sphere
from scarline.detections.fires import LARGE_ACTIVE_H, group_fires
from scarline.detections.history import History
from scarline.detections.names import SENSORS
from scarline.detections.overpasses import HOUR, Looks, is_night, predict_looks, solar_hour

HORIZON_H = 24
MODIS = [satellite for satellite, sensor in SENSORS.items() if sensor == "MODIS"]
_WKT = (
    'PROJCS["Equal-area grid of one fire",GEOGCS["WGS 84",DATUM["WGS_1984",'
    'SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],'
    'AUTHORITY["EPSG","4326"]],PROJECTION["Lambert_Azimuthal_Equal_Area"],'
    'PARAMETER["latitude_of_center",{latitude}],PARAMETER["longitude_of_center",{longitude}],'
    'PARAMETER["false_easting",0],PARAMETER["false_northing",0],UNIT["metre",1,AUTHORITY["EPSG","9001"]]]'
)


class Situation:
    """One array entry for each detection, and in `fires` one for each active fire."""

    def __init__(self, history: History) -> None:
        rows = history.wildfire
        self.history = history
        self.latitude, self.longitude = rows["latitude"].to_numpy(), rows["longitude"].to_numpy()
        self.points = sphere.to_points(self.latitude, self.longitude)
        self.age_h = ((history.as_of - rows["time"]) / HOUR).to_numpy()
        self.frp, self.brightness = rows["frp"].to_numpy(), rows["brightness"].to_numpy()
        self.night = is_night(solar_hour(history.as_of, self.longitude, -self.age_h))
        self.modis = rows["satellite"].isin(MODIS).to_numpy()
        self.fire = group_fires(self.latitude, self.longitude, self.age_h)
        self.front = (self.fire >= 0) & (self.age_h < LARGE_ACTIVE_H)
        self.fires = self._locate_fires()

    def _locate_fires(self) -> list["ActiveFire"]:
        front = np.flatnonzero(self.front)
        if not len(front):
            return []
        fire = self.fire[front]
        latitude, longitude = sphere.to_degrees(sphere.means(self.points[front], fire))
        members = np.split(front[np.argsort(fire, kind="stable")], np.cumsum(np.bincount(fire))[:-1])
        return [
            ActiveFire(number, round(float(latitude[number]), 5), round(float(longitude[number]), 5), rows)
            for number, rows in enumerate(members)
        ]

    @cached_property
    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([f.latitude for f in self.fires]), np.array([f.longitude for f in self.fires])

    @cached_property
    def reports(self) -> pd.DataFrame:
        return self.history.reports()

    @cached_property
    def looks(self) -> Looks:
        """The passes over each fire, from two days back to the end of the forecast."""
        return predict_looks(self.reports, self.history.as_of, *self.centres, hours=(-48, HORIZON_H))

    @cached_property
    def tree(self) -> KDTree:
        return sphere.tree(self.points)

    def detections_24h(self, fire: "ActiveFire") -> int:
        return int((self.age_h[fire.front] < 24).sum())

    def around(self, fire: "ActiveFire", margin_m: float) -> np.ndarray:
        """The detections, of any fire and age, in a circle that reaches `margin_m` beyond `fire`."""
        centre = sphere.to_points(np.array(fire.latitude), np.array(fire.longitude))
        radius = np.linalg.norm(self.points[fire.front] - centre, axis=1).max() + margin_m
        return np.array(self.tree.query_ball_point(centre, radius, return_sorted=True), int)


@dataclass(frozen=True)
class ActiveFire:
    number: int
    latitude: float
    longitude: float
    front: np.ndarray
    """Its detections of the last three days, as indices into the situation."""

    # Each fire has an equal-area projection centred on it, sound at any latitude and across the antimeridian.

    @cached_property
    def projection(self) -> pyproj.Transformer:
        """From longitude and latitude to metres."""
        return pyproj.Transformer.from_pipeline(
            f"+proj=laea +lat_0={self.latitude} +lon_0={self.longitude} +ellps=WGS84"
        )

    @property
    def wkt(self) -> str:
        return _WKT.format(latitude=self.latitude, longitude=self.longitude)


def place_name(latitude: float, longitude: float) -> str:
    return f"{abs(latitude):.2f}{'NS'[latitude < 0]}_{abs(longitude):.2f}{'EW'[longitude < 0]}"
