"""Inverse distance weighting, with the usual GIS defaults: power 2 and the 12 nearest stations."""

import numpy as np
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.layers.grid import blocks, cell_centres

NEAREST = 12
REACH_M = 150_000  # farther than this from every station, the weather is unknown
BLOCK = 96


def inverse_distance(x: NDArray, y: NDArray, values: NDArray, grid: GeoBox) -> NDArray:
    """Spread the values of stations at `x`, `y` (in the grid's coordinates) over it, skipping NaN."""
    known = np.isfinite(values + x + y)
    x, y, values = x[known], y[known], values[known].astype(np.float32)
    surface = np.full(grid.shape.yx, np.nan, np.float32)
    if not len(values):
        return surface
    eastings, northings = cell_centres(grid)
    last = min(NEAREST, len(values)) - 1
    for rows, columns in blocks(grid.shape.yx, BLOCK):
        east, north = eastings[columns], northings[rows]
        # Only stations within this reach of the block's middle can be among the nearest to one of its cells.
        to_middle = np.hypot(x - east.mean(), y - north.mean())
        diagonal = np.hypot(np.ptp(east), np.ptp(north))
        near = to_middle <= np.partition(to_middle, last)[last] + diagonal
        across, along = (east[:, None] - x[near]) ** 2, (north[:, None] - y[near]) ** 2
        weights = 1 / (along[:, None].astype(np.float32) + across.astype(np.float32) + np.float32(1e-6))
        if near.sum() > NEAREST:
            weights *= weights >= np.partition(weights, -NEAREST)[..., -NEAREST, None]
        means = weights @ values[near] / weights.sum(axis=-1)
        if to_middle.min() + diagonal > REACH_M:
            means[weights.max(axis=-1) < REACH_M**-2] = np.nan
        surface[rows, columns] = means
    return surface
