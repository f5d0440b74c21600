"""Exact distance from each cell's centre to the nearest road, settlement or other shape."""

import math

import numpy as np
import shapely
import xarray as xr
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.compiling import jit
from scarline.layers.grid import blocks, cell_centres, no_overlap, on_grid
from scarline.layers.notices import Notify, warn
from scarline.layers.vectors import Vectors, inside, single_parts
from scarline.progress import Progress, silent

REACH_M = 50_000  # a file with nothing this near is taken to be of another place
FAR_M = 10_000
BLOCK = 512


def distance_to(
    vectors: Vectors,
    grid: GeoBox,
    *,
    within: NDArray | None = None,
    notify: Notify = warn,
    progress: Progress = silent,
) -> xr.DataArray:
    """Metres to the nearest shape, inside the grid or beyond it; 0 within a polygon.

    `within` marks the cells that matter, for the notice that the file may not cover them.
    """
    step = f"Distance to {vectors.path.name}"
    shapes = vectors.near(grid, REACH_M)
    if not len(shapes):
        raise no_overlap(vectors.path, vectors.extent(), grid)
    metres = distance_to_shapes(shapes, grid, progress, step)
    if metres.max() > REACH_M:  # something nearer may lie beyond what was read
        shapes = vectors.near(grid, float(metres.max()))
        metres = distance_to_shapes(shapes, grid, progress, step)
    if (beyond := _share_beyond(shapes, grid, within)) > 0.05:
        notify(
            f"{beyond:.0%} of the area lies over {FAR_M // 1000} km outside the extent of "
            f"{vectors.path.name}. "
            "If the file stops short of that part, distances there are too large."
        )
    return on_grid(metres, grid, units="m")


def distance_to_shapes(shapes: NDArray, grid: GeoBox, progress: Progress = silent, step: str = "") -> NDArray:
    """As `distance_to`, for shapely geometries in the grid's coordinates."""
    segments = _segments(shapes)
    x, y = cell_centres(grid)
    metres = np.empty(grid.shape.yx, np.float32)
    parts = list(blocks(grid.shape.yx, BLOCK))
    for done, (rows, columns) in enumerate(parts):
        progress(step, done, len(parts))
        metres[rows, columns] = _nearest(segments, x[columns], y[rows])
    metres[inside(shapes, grid)] = 0
    return metres


def _share_beyond(shapes: NDArray, grid: GeoBox, within: NDArray | None) -> float:
    left, bottom, right, top = shapely.total_bounds(shapes) + np.array([-1, -1, 1, 1]) * FAR_M
    x, y = cell_centres(grid)
    beyond = ((y < bottom) | (y > top))[:, None] | (x < left) | (x > right)
    return float(beyond.mean(where=True if within is None else within))


def _segments(shapes: NDArray) -> NDArray:
    """Rows of x0, y0, x1, y1. A point is a segment of no length."""
    parts = single_parts(shapes)
    dimensions = shapely.get_dimensions(parts)
    lines = np.concatenate([parts[dimensions == 1], shapely.get_rings(parts[dimensions == 2])])
    vertices, line = shapely.get_coordinates(lines, return_index=True)
    points = shapely.get_coordinates(parts[dimensions == 0])
    return np.vstack([np.hstack([vertices[:-1], vertices[1:]])[line[:-1] == line[1:]], np.tile(points, 2)])


@jit()
def _to_segment(x: float, y: float, segments: NDArray, index: np.integer) -> float:
    x, y = x - segments[index, 0], y - segments[index, 1]
    dx, dy = segments[index, 2] - segments[index, 0], segments[index, 3] - segments[index, 1]
    along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-12), 0.0), 1.0)
    return math.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2)


@jit()
def _nearest(segments: NDArray, x: NDArray, y: NDArray) -> NDArray:
    """Halve the block again and again, keeping the segments that could be nearest to one of its cells.

    Those lie no farther from its middle than the nearest one does, plus the block's diagonal.
    """
    metres = np.empty((len(y), len(x)), np.float32)
    gaps = np.empty(len(segments))
    pending = [(0, len(y), 0, len(x), np.arange(len(segments)))]
    while pending:
        top, bottom, left, right, candidates = pending.pop()
        if (bottom - top) * (right - left) <= 16 or len(candidates) <= 2:
            for row in range(top, bottom):
                for column in range(left, right):
                    least = np.inf
                    for index in candidates:
                        least = min(least, _to_segment(x[column], y[row], segments, index))
                    metres[row, column] = least
            continue
        middle_x, middle_y = (x[left] + x[right - 1]) / 2, (y[top] + y[bottom - 1]) / 2
        for i, index in enumerate(candidates):
            gaps[i] = _to_segment(middle_x, middle_y, segments, index)
        reach = gaps[: len(candidates)].min() + math.hypot(x[right - 1] - x[left], y[bottom - 1] - y[top])
        kept = candidates[gaps[: len(candidates)] <= reach]
        if bottom - top > right - left:
            pending.append((top, (top + bottom) // 2, left, right, kept))
            pending.append(((top + bottom) // 2, bottom, left, right, kept))
        else:
            pending.append((top, bottom, left, (left + right) // 2, kept))
            pending.append((top, bottom, (left + right) // 2, right, kept))
    return metres
