"""SAGA's wind effect index: below 1 where the ground upwind shelters a cell, above 1 where it is exposed."""

import math

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from scarline.compiling import jit
from scarline.layers.grid import cell_size_of, grid_of, north_offset, on_grid

MAX_DISTANCE_M = 300_000
ACCELERATION = 1.5
ROWS_AT_ONCE = 256
RIM = 2  # the reach of the spline

# Abramowitz and Stegun 4.4.49, highest power first. Unlike the C library's arctangent, it vectorises.
ARCTANGENT = (0.0028662257, -0.0161657367, 0.0429096138, -0.07528964, 0.1065626393, -0.1420889944)
ARCTANGENT_TAIL = (0.1999355085, -0.3333314528, 1.0)


def wind_effect(dem: xr.DataArray, wind_from: float) -> xr.DataArray:
    """The index for wind that comes *from* a bearing, as in weather reports. SAGA asks for the opposite."""
    grid = grid_of(dem)
    if (offset := north_offset(grid)) is not None:
        wind_from -= offset[len(offset) // 2, len(offset) // 2]
    size = cell_size_of(grid)
    upwind = np.array([-math.cos(math.radians(wind_from)), math.sin(math.radians(wind_from))])  # row, column
    upwind = (upwind / np.abs(upwind).max()).round(12)

    steps = size * ACCELERATION ** np.arange(64)
    distances = steps.cumsum()
    steps, distances = steps[distances <= MAX_DISTANCE_M], distances[distances <= MAX_DISTANCE_M]
    shifts = np.outer(distances / size, upwind)
    weights = np.column_stack([distances**-0.5, steps / distances, steps / np.log1p(distances)])

    heights = dem.values.astype(np.float32, copy=False)
    surface, known = _without_gaps(heights), ~np.isnan(heights)
    whole, nearest = np.floor(shifts).astype(np.int64), np.floor(shifts + 0.5).astype(np.int64)
    taps = _spline_taps(shifts - whole)
    index = np.empty(dem.shape, np.float32)
    for top in range(0, len(index), ROWS_AT_ONCE):
        rows = slice(top, top + ROWS_AT_ONCE)
        near, far = _mean_angles(
            surface, known, top, len(index[rows]), whole, nearest, taps, weights.astype(np.float32)
        )
        index[rows] = np.sqrt(np.sqrt(_squash(2 * near) * np.sqrt(_squash(far))))
    index[~known] = np.nan
    return on_grid(index, grid, units="1")


def _squash(angle: NDArray) -> NDArray:
    size = 1 + np.log1p(np.abs(angle))
    return np.where(angle > 0, size, 1 / size)


def _spline_taps(fraction: NDArray) -> NDArray:
    """Cubic B-spline weights of the four cells around each sample, along each axis."""
    reach = np.abs(fraction[..., None] - np.arange(-1, 3))
    return ((np.maximum(2 - reach, 0) ** 3 - 4 * np.maximum(1 - reach, 0) ** 3) / 6).astype(np.float32)


def _without_gaps(heights: NDArray) -> NDArray:
    """Add a rim, and repeat the nearest heights into it and into gaps as far as the spline reaches."""
    surface = np.pad(heights, RIM, mode="edge")
    if np.isnan(heights).any():
        for view in (surface, surface[::-1], surface.T, surface.T[::-1]) * RIM:
            gap = np.isnan(view)
            rows, columns = np.nonzero(gap[:-1] & ~gap[1:])
            view[rows, columns] = view[rows + 1, columns]
        surface[np.isnan(surface)] = 0
    return surface


@jit(fastmath=True, error_model="numpy", inline="always")
def _arctangent(x: np.float32) -> np.float32:
    one, size = np.float32(1), abs(x)
    small = min(size, one) / max(size, one)
    series = np.float32(0)
    for coefficient in ARCTANGENT + ARCTANGENT_TAIL:
        series = series * small * small + np.float32(coefficient)
    angle = series * small if size <= one else np.float32(math.pi / 2) - series * small
    return angle if x >= 0 else -angle


@jit(fastmath=True, error_model="numpy")
def _mean_angles(
    surface: NDArray,
    known: NDArray,
    top: int,
    count: int,
    whole: NDArray,
    nearest: NDArray,
    taps: NDArray,
    weights: NDArray,
) -> tuple[NDArray, NDArray]:
    """The angles down to the ground upwind, averaged with weight on near samples and on far ones.

    Every cell's k-th sample lies at the same shift, so a whole row shares its spline weights.
    """
    height, width = known.shape
    near, far = np.zeros((count, width), np.float32), np.zeros((count, width), np.float32)
    blended, angles = np.empty(width + 3, np.float32), np.empty(width, np.float32)
    for row in range(top, top + count):
        near_weight, far_weight = np.zeros(width, np.float32), np.zeros(width, np.float32)
        for k in range(len(whole)):
            down, right = nearest[k]
            first, last = max(0, -right), min(width, width - right)
            if not 0 <= row + down < height or first >= last:
                break
            span = last - first
            source_row, left = row + whole[k, 0] + RIM - 1, first + whole[k, 1] + RIM - 1
            blended[:] = 0
            for tap in range(4):
                line, share = surface[source_row + tap, left:], taps[k, 0, tap]
                for i in range(span + 3):
                    blended[i] += share * line[i]
            a, b, c, d = taps[k, 1]
            scale, by_near, by_far = weights[k]
            here, usable = surface[row + RIM, first + RIM :], known[row + down, first + right :]
            for i in range(span):
                sample = a * blended[i] + b * blended[i + 1] + c * blended[i + 2] + d * blended[i + 3]
                angles[i] = _arctangent((here[i] - sample) * scale)
            for sums, totals, weight in (
                (near[row - top, first:], near_weight[first:], by_near),
                (far[row - top, first:], far_weight[first:], by_far),
            ):
                for i in range(span):
                    share = weight * np.float32(usable[i])
                    sums[i] += share * angles[i]
                    totals[i] += share
        for i in range(width):
            if near_weight[i] > 0:
                near[row - top, i] /= near_weight[i]
                far[row - top, i] /= far_weight[i]
    return near, far
