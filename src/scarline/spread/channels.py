"""Draw detections onto a grid, as the network sees them."""

from dataclasses import dataclass

import numpy as np
from affine import Affine
from scipy.ndimage import distance_transform_edt

from scarline.spread.situation import ActiveFire, Situation

CELL_M = 375.0
AGE_EDGES_H = np.array([12, 24, 36, 48, 72, 120, 240])
NEARNESS_CELLS = 16
CHANNELS = (
    *(f"seen_before_{edge}_h" for edge in AGE_EDGES_H),
    "seen_earlier",
    "power_before_12_h",
    "power_before_24_h",
    "power_before_48_h",
    "at_night",
    "by_modis",
    "heat_at_night",
    "heat_by_day",
    "latest_pass",
    "closeness_today",
    "peak_power",
    "burned",
    "burned_before_today",
    "newly_burned",
    "time_since_first_burned",
    "recently_burned",
    "nearness_to_front",
)

SPOT = np.dtype(
    [(name, np.float32) for name in ("age_h", "after_latest_h", "frp", "brightness")]
    + [(name, bool) for name in ("night", "modis", "own_front", "other_front")]
)


@dataclass(frozen=True)
class Spots:
    """Detections around one fire."""

    position: np.ndarray
    """Complex, in cells: the real part runs along a row, and the imaginary part down a column."""
    facts: np.ndarray
    """Of type `SPOT`."""


@dataclass(frozen=True)
class Drawing:
    channels: np.ndarray
    own_distance: np.ndarray
    """Cells to this fire's front."""
    other_distance: np.ndarray
    """Cells to the front of any other fire."""

    @property
    def burned(self) -> np.ndarray:
        return self.channels[CHANNELS.index("burned")] > 0


def to_cells(fire: ActiveFire, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Positions in cells east and south of the fire's centre."""
    east, north = fire.projection.transform(longitude, latitude)
    return ((east - 1j * north) / CELL_M).astype(np.complex64)


def grid_transform(left: int, top: int) -> Affine:
    """The transform of the grid whose north-western cell is centred on this position."""
    return Affine(CELL_M, 0, (left - 0.5) * CELL_M, 0, -CELL_M, (0.5 - top) * CELL_M)


def first_cell(transform: Affine) -> complex:
    """The position of the centre of a grid's north-western cell."""
    return complex(transform.c, -transform.f) / CELL_M + 0.5 + 0.5j


def spots_around(situation: Situation, fire: ActiveFire, margin_cells: float) -> Spots:
    rows = situation.around(fire, margin_cells * CELL_M)
    facts = np.empty(len(rows), SPOT)
    for name in ("age_h", "frp", "brightness", "night", "modis"):
        facts[name] = getattr(situation, name)[rows]
    facts["after_latest_h"] = facts["age_h"] - situation.age_h[fire.front].min()
    facts["own_front"] = situation.front[rows] & (situation.fire[rows] == fire.number)
    facts["other_front"] = situation.front[rows] & ~facts["own_front"]
    return Spots(to_cells(fire, situation.latitude[rows], situation.longitude[rows]), facts)


class Footprints:
    """The four cell centres around each position. No other centre can lie within one cell of it."""

    def __init__(self, position: np.ndarray, shape: tuple[int, ...]) -> None:
        self.shape = height, width = shape
        x, y = position.real, position.imag
        self.inside = (x > -1) & (x < width) & (y > -1) & (y < height)
        x, y = x[self.inside], y[self.inside]
        column = np.floor(x) + np.array([[0], [1], [0], [1]], np.float32)
        row = np.floor(y) + np.array([[0], [0], [1], [1]], np.float32)
        across, down = abs(column - x), abs(row - y)
        self.cell = (row.astype(np.intp) + 1) * (width + 2) + column.astype(np.intp) + 1  # with a border
        self.size = (height + 2) * (width + 2)
        self.share = (1 - across) * (1 - down)
        self.distance = np.hypot(across, down)
        self.touches = self.distance <= 1

    def total(
        self,
        layer: np.ndarray,
        layers: int,
        weight: np.ndarray | float = 1.0,
        among: np.ndarray | slice = slice(None),
    ) -> np.ndarray:
        """Share each position's weight among its four cells, in the given layer."""
        cell = self.cell[:, among] + layer * self.size
        sums = np.bincount(cell.ravel(), (self.share[:, among] * weight).ravel(), layers * self.size)
        return self._crop(sums.astype(np.float32))

    def highest(self, values: np.ndarray, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The highest value of the positions within one cell of each centre, or 0."""
        result = np.zeros(self.size, np.float32)
        np.maximum.at(
            result, self.cell[:, among].ravel(), (self.touches[:, among] * values).astype(np.float32).ravel()
        )
        return self._crop(result)[0]

    def covered(self, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Whether a position lies within one cell, which is 375 m, of each centre."""
        result = np.zeros(self.size, bool)
        result[self.cell[:, among][self.touches[:, among]]] = True
        return self._crop(result)[0]

    def _crop(self, flat: np.ndarray) -> np.ndarray:
        return flat.reshape(-1, self.shape[0] + 2, self.shape[1] + 2)[:, 1:-1, 1:-1]


def draw(spots: Spots, shape: tuple[int, int]) -> Drawing:
    """Draw `CHANNELS` for a grid whose first cell's centre is at position 0."""
    prints = Footprints(spots.position, shape)
    facts = spots.facts[prints.inside]
    age, frp = facts["age_h"], np.nan_to_num(facts["frp"])
    age_bin = np.searchsorted(AGE_EDGES_H, age, side="right")
    today, two_days = age < 24, age < 48
    new = facts[today]
    by_day = (~new["night"]).astype(np.intp)
    coolest = np.where(by_day, 325, 295)  # K; VIIRS saturates at 367
    heat = np.nan_to_num((new["brightness"] - coolest) / (367 - coolest)).clip(0, 1)
    latest = np.exp(-abs(new["after_latest_h"]) / 1.5)

    sums = [
        prints.total(age_bin, len(AGE_EDGES_H) + 1),
        prints.total(np.minimum(age_bin[two_days], 2), 3, frp[two_days], two_days),
        prints.total(0 * by_day, 1, new["night"], today),
        prints.total(0 * by_day, 1, new["modis"], today),
        prints.total(by_day, 2, heat, today),
        prints.total(0 * by_day, 1, latest, today),
    ]
    burned, first_age = prints.covered(), prints.highest(age)
    own_distance, other_distance = (
        cells_to(prints.covered(facts[name])) for name in ("own_front", "other_front")
    )
    others = [
        prints.highest(1 - prints.distance[:, today], today),
        np.log1p(prints.highest(frp[today], today)) / 2,
        burned,
        first_age >= 24,
        burned * np.exp(-first_age / 24),
        np.log1p(first_age / 24) / 2,
        prints.highest(np.exp(-age / 24)),
        np.maximum(1 - np.log1p(own_distance) / np.log1p(NEARNESS_CELLS), 0),
    ]
    channels = np.concatenate([np.log1p(np.concatenate(sums)), np.stack(others, dtype=np.float32)])
    return Drawing(channels, own_distance, other_distance)


def cells_to(targets: np.ndarray) -> np.ndarray:
    return distance_transform_edt(~targets) if targets.any() else np.full(targets.shape, 1e4)
