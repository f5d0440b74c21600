"""Choose the grid to work on: the scenes' own cells, where both sides have some."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.burns.patches import Window
from scarline.errors import InputError
from scarline.layers.areas import SomeArea, as_box
from scarline.layers.grid import (
    LONLAT,
    MAX_CELLS,
    check_area,
    crs_of,
    describe_extent,
    ground_steps,
    joint_extent,
    lattice,
    near_longitude,
)

if TYPE_CHECKING:
    from scarline.layers.vectors import Vectors

SURROUNDINGS = 100  # cells read around an area, so that a tight one still has unburned ground to go by


@dataclass(frozen=True)
class Extent:
    grid: GeoBox
    """What is read."""
    window: Window
    """The part of it that is mapped."""
    within: NDArray | None
    """The cells of that part which lie in the area, if one was given."""


def common_extent(sides: Sequence[Sequence[GeoBox]], area: SomeArea | None) -> Extent:
    """Where all `sides` overlap, on the cells of the coarsest raster, so that none are invented."""
    footprints = [grid for side in reversed(sides) for grid in side]
    sizes = np.array([np.prod(ground_steps(grid)) for grid in footprints])
    frame = footprints[int(np.argmax(sizes > 0.8 * sizes.max()))]
    frame = frame.flipy() if frame.affine.e > 0 else frame
    boxes = np.array([_cells_around(side, frame) for side in sides])
    first, last = boxes[:, 0].max(axis=0), boxes[:, 1].min(axis=0)
    covers = [describe_extent(joint_extent(side)) for side in sides]
    if not (first < last).all():
        raise InputError(
            f"The scenes do not overlap. Before: {covers[0]}. After: {covers[-1]}. Give scenes of one place."
        )
    if area is None:
        return Extent(_cut(frame, first, last), (slice(None), slice(None)), None)

    box = as_box(area)
    outline = None if box else _open_polygons(area)
    west, south, east, north = check_area(box or outline.extent())  # type: ignore[union-attr]
    in_degrees = GeoBox((1, 1), Affine(east - west, 0, west, 0, south - north, north), LONLAT)
    start, stop = _cells_around([in_degrees], frame)
    start, stop = np.maximum(start, first), np.minimum(stop, last)
    if not (start < stop).all():
        raise InputError(
            f"The area, {describe_extent((west, south, east, north))}, lies outside the ground that the "
            f"input covers, {describe_extent(joint_extent([_cut(frame, first, last, limited=False)]))}. "
            "Give it as west, south, east, north."
        )
    first, last = np.maximum(start - SURROUNDINGS, first), np.minimum(stop + SURROUNDINGS, last)
    grid = _cut(frame, first, last)
    rows, columns = map(slice, (start - first).astype(int).tolist(), (stop - first).astype(int).tolist())
    return Extent(grid, (rows, columns), None if box else cells_inside(area, grid[rows, columns]))


def cells_inside(polygons: SomeArea, grid: GeoBox) -> NDArray:
    """Mark the cells whose centres lie in a file's polygons."""
    from scarline.layers.vectors import inside

    within = inside(_open_polygons(polygons).near(grid), grid)
    if not within.any():
        raise InputError(
            f"{polygons} has no polygon as large as a cell in {describe_extent(joint_extent([grid]))}. "
            "Give polygons that lie on the scenes."
        )
    return within


def _open_polygons(path: SomeArea) -> "Vectors":
    from scarline.layers.vectors import open_vectors

    return open_vectors(str(path))


def _cells_around(grids: Sequence[GeoBox], frame: GeoBox) -> NDArray:
    """The first and last row and column of `frame` that hold `grids`."""
    x, y = np.concatenate([lattice(grid, crs_of(frame)) for grid in grids], axis=1)
    if not len(x):
        return np.array([[np.inf] * 2, [-np.inf] * 2])
    if crs_of(frame).geographic:
        x = near_longitude(x, (frame.affine @ (frame.width / 2, frame.height / 2))[0])
    cells = np.array(~frame.affine @ (x, y))[::-1]
    slack = 0.01  # rounding must not add a row or column
    return np.array([np.floor(cells.min(axis=1) + slack), np.ceil(cells.max(axis=1) - slack)])


def _cut(frame: GeoBox, first: NDArray, last: NDArray, limited: bool = True) -> GeoBox:
    rows, columns = (int(length) for length in last - first)
    if limited and rows * columns > MAX_CELLS:
        raise InputError(
            f"The map would have {rows:,} by {columns:,} cells, and the limit is {MAX_CELLS:,} in all. "
            "Choose a smaller --area."
        )
    return GeoBox((rows, columns), frame.affine @ Affine.translation(first[1], first[0]), frame.crs)
