"""Slope and aspect."""

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from scarline.layers.grid import blocks, grid_of, north_offset, on_grid

BLOCK = 512


def slope_and_aspect(dem: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Horn's slope, and the bearing that it faces, in degrees. Level cells have no aspect.

    These are `gdaldem`'s values. Beside an edge or a gap, where it gives none, differences are one-sided.
    """
    grid = grid_of(dem)
    heights = np.pad(dem.values.astype(np.float32, copy=False), 1, constant_values=np.nan)
    slope, aspect = np.empty(dem.shape, np.float32), np.empty(dem.shape, np.float32)
    offset = north_offset(grid)
    for rows, columns in blocks(dem.shape, BLOCK):
        window = heights[rows.start : rows.stop + 2, columns.start : columns.stop + 2]
        east = _rise_per_column(window) / np.float32(grid.affine.a)
        north = _rise_per_column(window.T).T / np.float32(grid.affine.e)
        steepness = np.sqrt(east * east + north * north)
        bearing = np.degrees(np.arctan2(east, north)) + np.float32(180)
        if offset is not None:
            bearing = (bearing + _at_cells(offset, rows, columns, dem.shape)).astype(np.float32) % 360
        bearing[bearing == 360] = 0
        bearing[steepness == 0] = np.nan
        slope[rows, columns], aspect[rows, columns] = np.degrees(np.arctan(steepness)), bearing
    return on_grid(slope, grid, units="degrees"), on_grid(aspect, grid, units="degrees")


def _rise_per_column(window: NDArray) -> NDArray:
    """Horn's difference for the inner cells: that of three rows, weighted 1, 2, 1."""
    across = window[:, 2:] - window[:, :-2]
    rise = (across[:-2] + 2 * across[1:-1] + across[2:]) / 8
    missing = np.isnan(window[1:-1, 1:-1])
    rows, columns = np.nonzero(np.isnan(rise) & ~missing)
    steps = np.diff(np.lib.stride_tricks.sliding_window_view(window, (3, 3))[rows, columns], axis=2)
    weights = ~np.isnan(steps) * np.array([[1], [2], [1]])
    with np.errstate(invalid="ignore"):
        rise[rows, columns] = np.nansum(steps * weights, axis=(1, 2)) / weights.sum(axis=(1, 2))
    rise[missing] = np.nan
    return rise


def _at_cells(bearings: NDArray, rows: slice, columns: slice, shape: tuple[int, ...]) -> NDArray:
    """Interpolate bearings, given on a lattice from corner to corner, to a block of cells."""

    def weights(cells: slice, count: int) -> NDArray:
        places = (np.arange(cells.start, cells.stop) + 0.5) / count * (len(bearings) - 1)
        return np.maximum(1 - np.abs(places[:, None] - np.arange(len(bearings))), 0)

    arrows = weights(rows, shape[0]) @ np.exp(1j * np.radians(bearings)) @ weights(columns, shape[1]).T
    return np.angle(arrows, deg=True)
