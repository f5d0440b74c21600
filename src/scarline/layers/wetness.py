"""The topographic wetness index, by SAGA's method: fill sinks, then share flow among all lower neighbours."""

import math

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from scarline.compiling import jit
from scarline.layers.grid import cell_size_of, grid_of, on_grid
from scarline.progress import Progress, silent

MIN_SLOPE_DEGREES = 0.01
CONVERGENCE = 1.1
LEAST_GRADIENT = 0.001
CELLS_PER_REPORT = 2_000_000

# The kernels work on flattened arrays with a rim of NaN, so that every cell has eight neighbours.
# Neighbours go clockwise from north: odd ones are diagonal, and the opposite of k is (k + 4) % 8.
ROWS = np.array([-1, -1, 0, 1, 1, 1, 0, -1])
COLUMNS = np.array([0, 1, 1, 1, 0, -1, -1, -1])


def wetness_index(dem: xr.DataArray, *, fill: bool = True, progress: Progress = silent) -> xr.DataArray:
    """TWI: ln(upslope area per metre of contour / tan slope). Water leaves at edges and gaps."""
    grid = grid_of(dem)
    size = cell_size_of(grid)
    heights = fill_sinks(dem.values, size, progress=progress) if fill else dem.values
    rimmed = _with_rim(heights)
    del heights
    area = _catchment_area(rimmed, size, progress)
    return on_grid(_index(rimmed, area, size), grid, units="ln(m)")


def fill_sinks(
    heights: NDArray, cell_size: float, min_slope: float = MIN_SLOPE_DEGREES, progress: Progress = silent
) -> NDArray:
    """Raise pits and tilt flats, by `min_slope` degrees, until every cell drains (Wang and Liu, 2006)."""
    rimmed = _with_rim(heights)
    flat, steps = rimmed.ravel(), ROWS * rimmed.shape[1] + COLUMNS
    rises = np.hypot(ROWS, COLUMNS) * cell_size * math.tan(math.radians(min_slope))
    reached = np.isnan(flat)
    total = int(flat.size - reached.sum())
    levels, cells = np.empty(total + 1), np.empty(total + 1, np.int32)  # a heap; only its top is ever touched
    queued = _queue_outlets(flat, steps, reached, levels, cells)
    for done in range(0, total, CELLS_PER_REPORT):
        progress("Filling sinks", done, total)
        queued = _flood(flat, steps, rises, reached, levels, cells, queued, CELLS_PER_REPORT)
    return rimmed[1:-1, 1:-1]


def catchment_area(heights: NDArray, cell_size: float) -> NDArray:
    """Square metres that drain through each cell, itself included (Freeman, 1991)."""
    return _catchment_area(_with_rim(heights), cell_size, silent)[1:-1, 1:-1]


def _with_rim(heights: NDArray) -> NDArray:
    rimmed = np.full((heights.shape[0] + 2, heights.shape[1] + 2), np.nan)
    rimmed[1:-1, 1:-1] = heights
    return rimmed


def _catchment_area(rimmed: NDArray, size: float, progress: Progress) -> NDArray:
    flat, steps = rimmed.ravel(), ROWS * rimmed.shape[1] + COLUMNS
    area = np.where(np.isnan(flat), np.nan, size * size)
    waiting = _count_higher(flat, steps)
    stack = np.empty(flat.size, np.int32)
    for start in range(0, flat.size, CELLS_PER_REPORT):
        progress("Routing flow", start, flat.size)
        _drain(flat, steps, waiting, area, stack, start, min(start + CELLS_PER_REPORT, flat.size))
    return area.reshape(rimmed.shape)


@jit()
def _rise_in_heap(levels: NDArray, cells: NDArray, place: int, level: float, cell: int) -> None:
    while place > 0:
        parent = (place - 1) >> 1
        if levels[parent] <= level:
            break
        levels[place], cells[place] = levels[parent], cells[parent]
        place = parent
    levels[place], cells[place] = level, cell


@jit()
def _queue_outlets(
    heights: NDArray, steps: NDArray, reached: NDArray, levels: NDArray, cells: NDArray
) -> int:
    queued = 0
    for cell in range(heights.size):
        if reached[cell]:
            continue
        for k in range(8):
            if np.isnan(heights[cell + steps[k]]):
                _rise_in_heap(levels, cells, queued, heights[cell], cell)
                reached[cell] = True
                queued += 1
                break
    return queued


@jit()
def _flood(
    heights: NDArray,
    steps: NDArray,
    rises: NDArray,
    reached: NDArray,
    levels: NDArray,
    cells: NDArray,
    queued: int,
    count: int,
) -> int:
    """Grow inward from the `count` lowest queued cells, and return how many are left in the queue."""
    for _ in range(count):
        if queued == 0:
            break
        level, cell = levels[0], cells[0]
        queued -= 1
        # Sinking the hole to a leaf needs no unpredictable branch, unlike sinking the last entry.
        hole, child = 0, 1
        while child < queued:
            child += levels[child + 1] < levels[child]
            levels[hole], cells[hole] = levels[child], cells[child]
            hole, child = child, 2 * child + 1
        _rise_in_heap(levels, cells, hole, levels[queued], cells[queued])
        for k in range(8):
            neighbour = cell + steps[k]
            if not reached[neighbour]:
                reached[neighbour] = True
                heights[neighbour] = max(heights[neighbour], level + rises[k])
                _rise_in_heap(levels, cells, queued, heights[neighbour], neighbour)
                queued += 1
    return queued


@jit()
def _count_higher(heights: NDArray, steps: NDArray) -> NDArray:
    higher = np.full(heights.size, -1, np.int8)
    for cell in range(heights.size):
        if not np.isnan(heights[cell]):
            count = 0
            for k in range(8):
                count += heights[cell + steps[k]] > heights[cell]
            higher[cell] = count
    return higher


@jit()
def _drain(
    heights: NDArray, steps: NDArray, waiting: NDArray, area: NDArray, stack: NDArray, start: int, stop: int
) -> None:
    """Pass on each cell's area once all its higher neighbours have. That needs no sort."""
    shares, receivers = np.empty(8), np.empty(8, np.int64)
    for first in range(start, stop):
        if waiting[first] != 0:
            continue
        stack[0], stacked = first, 1
        while stacked:
            stacked -= 1
            cell = stack[stacked]
            total, lower = 0.0, 0
            for k in range(8):
                drop = heights[cell] - heights[cell + steps[k]]
                leaves = np.isnan(drop)
                if leaves:  # the ground is taken to go on as it came, and that share is lost
                    drop = heights[cell - steps[k]] - heights[cell]
                shares[lower] = drop * (math.sqrt(0.5) if k & 1 else 1.0)
                receivers[lower] = -1 if leaves else cell + steps[k]
                lower += drop > 0
            for k in range(lower):
                shares[k] = np.float32(shares[k]) ** np.float32(CONVERGENCE) + 1e-300
                total += shares[k]
            for k in range(lower):
                receiver = receivers[k]
                if receiver >= 0:
                    area[receiver] += area[cell] * shares[k] / total
                    waiting[receiver] -= 1
                    stack[stacked] = receiver
                    stacked += waiting[receiver] == 0 and receiver < first  # the scan will reach later ones


@jit()
def _difference(before: float, here: float, after: float) -> float:
    if np.isnan(before):
        return 0.0 if np.isnan(after) else after - here
    return here - before if np.isnan(after) else (after - before) / 2


@jit()
def _index(heights: NDArray, area: NDArray, size: float) -> NDArray:
    index = np.empty((heights.shape[0] - 2, heights.shape[1] - 2), np.float32)
    for row in range(1, heights.shape[0] - 1):
        for column in range(1, heights.shape[1] - 1):
            here = heights[row, column]
            east = _difference(heights[row, column - 1], here, heights[row, column + 1]) / size
            north = _difference(heights[row + 1, column], here, heights[row - 1, column]) / size
            gradient = math.sqrt(east * east + north * north)
            contour = size * (abs(east) + abs(north)) / gradient if gradient > 0 else size
            index[row - 1, column - 1] = math.log(area[row, column] / contour / max(gradient, LEAST_GRADIENT))
    return index
