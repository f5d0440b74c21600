"""How much each fire grew, which way and how far its map leans, and when it will next be seen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt

from scarline.detections.overpasses import HOUR, SAME_PASS_H
from scarline.spread.briefing.compass import compass_point
from scarline.spread.channels import CELL_M
from scarline.spread.fire_map import FireMap
from scarline.spread.situation import Situation

# Below this lean, from 0 (even all round) to 1, a direction is right little more often than a guess.
CLEAR_LEAN = 0.25
GROWTH_NEEDS_DAYS = 1.25  # in a shorter record, all that burns would pass for growth
LIKELY, POSSIBLE = 0.2, 0.05


@dataclass(frozen=True)
class Heading:
    bearing: int | None
    """Where the fire is going, in degrees clockwise from north. None if no direction stands out."""
    likely_km: float
    """How far beyond the detected fire the map reaches 20%."""
    possible_km: float
    """The same for 5%. Fires often pass it."""

    @property
    def direction(self) -> str | None:
        return None if self.bearing is None else compass_point(self.bearing)


@dataclass(frozen=True)
class Overpass:
    time: pd.Timestamp
    satellite: str


class Advance:
    """Measures spread from the `detected` cells onto the ground beyond, whether forecast or observed."""

    def __init__(self, fire_map: FireMap, detected: np.ndarray) -> None:
        own = fire_map.lead_m >= 0
        self.ground = own & ~detected
        self.cell_km = fire_map.transform.a / 1000
        cells = np.indices(own.shape)
        nearest = distance_transform_edt(~detected, return_distances=False, return_indices=True)
        # As north + i east, whose angle is a bearing.
        place, start = np.array([1j * columns - rows for rows, columns in (cells, nearest)])
        self.from_edge = (place - start)[self.ground]
        self.from_centre = place[self.ground] - place[own & detected].mean()

    def lean(self, weights: np.ndarray) -> complex:
        """Half the way in which the edge moves, and half the side of the fire on which it does."""
        weights = weights[self.ground]
        if not weights.any():
            return 0j
        ways = self.from_edge, self.from_centre
        return sum((weights * way).sum() / max((weights * abs(way)).sum(), 1e-30) for way in ways) / 2

    def farthest_km(self, reached: np.ndarray) -> float:
        return round(float(abs(self.from_edge[reached[self.ground]]).max(initial=0)) * self.cell_km, 1)


def heading_of(fire_map: FireMap, detected: np.ndarray) -> Heading:
    advance, probability = Advance(fire_map, detected), fire_map.probability
    likely, possible = (advance.farthest_km(probability >= level) for level in (LIKELY, POSSIBLE))
    lean = advance.lean(probability**2)  # squared, or the wide faint rim would outvote the fronts
    if "weather" in fire_map.layers:  # wind, though, acts on that rim
        lean = max(lean, advance.lean(probability), key=abs)
    is_clear = possible > 0 and abs(lean) >= CLEAR_LEAN
    return Heading(round(np.angle(lean, deg=True)) % 360 if is_clear else None, likely, possible)


def growth_24h(situation: Situation) -> np.ndarray:
    """For each fire, the hectares that first came within 375 m of a detection in the last 24 hours."""
    rows = np.flatnonzero(situation.fire >= 0)
    fire, (x, y, z) = situation.fire[rows], situation.points[rows].T / CELL_M
    north, east = (np.radians(axis) for axis in situation.centres)
    toward = x * np.cos(east)[fire] + y * np.sin(east)[fire]
    column = y * np.cos(east)[fire] - x * np.sin(east)[fire]
    row = z * np.cos(north)[fire] - toward * np.sin(north)[fire]
    today, earlier = [], []
    for down, across in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        cell_row, cell_column = np.floor(row) + down, np.floor(column) + across
        touched = (cell_row - row) ** 2 + (cell_column - column) ** 2 <= 1
        cell = fire << 36 | (cell_row.astype(int) + 2**17) << 18 | cell_column.astype(int) + 2**17
        today.append(cell[touched & (situation.age_h[rows] < 24)])
        earlier.append(cell[touched & (situation.age_h[rows] >= 24)])
    cells = pd.Index(np.concatenate(today)).unique()
    fresh = cells[~cells.isin(np.concatenate(earlier))].to_numpy()
    return np.bincount(fresh >> 36, minlength=len(situation.fires)) * CELL_M**2 / 10_000


def next_overpasses(situation: Situation) -> dict[int, Overpass]:
    """By the fire's number, the first pass that will have it in view, of the satellites in the input."""
    looks = situation.looks
    # The issue time is often that of a pass, which must not be announced again.
    just_seen = situation.reports["time"] > situation.history.as_of - SAME_PASS_H * HOUR
    passing = np.isin(looks.satellite, situation.reports["satellite"][just_seen].unique())
    coming = np.flatnonzero(looks.hours > SAME_PASS_H * passing)
    coming = coming[np.argsort(looks.hours[coming], kind="stable")]
    first = coming[np.unique(looks.place[coming], return_index=True)[1]]
    times = (situation.history.as_of + pd.to_timedelta(looks.hours[first], "h")).ceil("min")
    return dict(zip(looks.place[first].tolist(), map(Overpass, times, looks.satellite[first]), strict=True))
