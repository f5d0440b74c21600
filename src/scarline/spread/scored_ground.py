"""The ground on which one fire's forecast is scored: within 15 km of its front, and nearer to no other."""

import numpy as np
from affine import Affine
from scipy.ndimage import map_coordinates

from scarline.spread.channels import CELL_M, Footprints, cells_to, first_cell, grid_transform

SCORED_CELLS = 40
SCORED_M = SCORED_CELLS * CELL_M


class ScoredGround:
    """Positions are in cells from the fire's centre, as `channels.to_cells` gives them."""

    def __init__(self, front: np.ndarray, other_fronts: np.ndarray) -> None:
        left, top = (round(axis.min()) - SCORED_CELLS for axis in (front.real, front.imag))
        right, bottom = (round(axis.max()) + SCORED_CELLS for axis in (front.real, front.imag))
        self.shape, self.transform = (bottom - top, right - left), grid_transform(left, top)
        self.to_front = cells_to(self.near(front))
        self.cells = (self.to_front <= SCORED_CELLS) & (self.to_front <= cells_to(self.near(other_fronts)))

    def near(self, positions: np.ndarray) -> np.ndarray:
        """The cells that have one of these positions within 375 m."""
        return Footprints(positions - first_cell(self.transform), self.shape).covered()

    def sample(self, probability: np.ndarray, transform: Affine) -> np.ndarray:
        """A map on this grid, and 0 where it does not reach."""
        column, row = ~transform @ self.transform @ tuple(np.indices(self.shape)[::-1] + 0.5)
        return map_coordinates(probability, [row - 0.5, column - 0.5], order=1).clip(0, 1)
