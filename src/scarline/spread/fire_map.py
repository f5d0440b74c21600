"""One fire's share of the forecast."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from affine import Affine

from scarline.boxes import Box
from scarline.errors import InputError
from scarline.spread.channels import Footprints, first_cell, to_cells
from scarline.spread.situation import ActiveFire

FADE_M = 2_250.0
OVERLAP_M = 1_500.0
MAP_REACH_KM = 30
MAX_CELLS = 60_000_000


@dataclass(frozen=True)
class FireMap:
    probability: np.ndarray
    """Fades to 0 where another fire's map takes over, so the highest of all maps is the whole forecast."""
    lead_m: np.ndarray
    """How much nearer this fire is than any other. Each place counts toward the nearest fire."""
    burned: np.ndarray
    transform: Affine
    layers: tuple[str, ...] = ()
    """The optional layers that had values here."""

    def hectares(self, new_ground_only: bool = False) -> float:
        share = (np.sign(self.lead_m) + 1) / 2  # a tie is split
        cells = self.probability * share * (~self.burned if new_ground_only else 1)
        return float(cells.sum(dtype=float)) * self.transform.a**2 / 10_000

    def highest_in(self, box: Box, fire: ActiveFire) -> float:
        rows, columns = np.nonzero(self.lead_m >= 0)
        east, north = self.transform @ tuple(np.array([columns, rows]) + 0.5)
        longitude, latitude = fire.projection.transform(east, north, direction="INVERSE")
        inside = box.padded(self.transform.a / 1000).holds(latitude, longitude)
        return float(self.probability[rows, columns][inside].max(initial=0))

    def near(self, fire: ActiveFire, rows: pd.DataFrame) -> np.ndarray:
        """On a grid of 375 m, the cells that have one of these detections within 375 m."""
        position = to_cells(fire, rows["latitude"].to_numpy(), rows["longitude"].to_numpy())
        return Footprints(position - first_cell(self.transform), self.burned.shape).covered()


def toward_neighbours(lead_m: np.ndarray) -> np.ndarray:
    """1 on a fire's own ground and a little beyond, then falling to 0."""
    return np.clip(1 + (lead_m + OVERLAP_M) / FADE_M, 0, 1)


def toward_rim(distance_m: np.ndarray, rim_m: float) -> np.ndarray:
    """1 near a fire, falling to 0 at the rim of its map."""
    return np.clip((rim_m - distance_m) / FADE_M, 0, 1)


def check_size(fire: ActiveFire, shape: tuple[int, int], cell_m: float) -> None:
    if shape[0] * shape[1] > MAX_CELLS:
        raise InputError(
            f"The detections around {fire.latitude:.1f}, {fire.longitude:.1f} form one fire over "
            f"{max(shape) * cell_m / 1000:,.0f} km across, too large to map. Split the file by area."
        )
