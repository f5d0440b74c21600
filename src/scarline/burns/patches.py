"""Work on the connected patches of a mask. Cells that touch at a corner belong together."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scarline.burns.change import strips

Window = tuple[slice, slice]

CORNERS = np.ones((3, 3), bool)
BLOCK = 16
STRIP_ROWS = 256


def clusters(mask: NDArray) -> Iterator[tuple[Window, NDArray]]:
    """Split a mask into small windows that cut no patch, so that empty ground costs nothing."""
    groups, _ = ndimage.label(coarsen(mask, BLOCK), CORNERS)
    for number, box in enumerate(ndimage.find_objects(groups), 1):
        rows, columns = (slice(side.start * BLOCK, side.stop * BLOCK) for side in box)
        part = mask[rows, columns]
        yield (rows, columns), part & _refine(groups[box] == number, BLOCK, part.shape)


def heavy_patches(mask: NDArray, weights: NDArray, least: float) -> NDArray:
    """The patches of `mask` whose `weights` add up to at least `least`."""
    chosen = np.zeros(mask.shape, bool)
    for window, part in clusters(mask):
        if np.count_nonzero(part) * float(weights[window].max()) >= least:
            labels, count = ndimage.label(part, CORNERS)
            _mark(chosen[window], labels, part, _totals(labels, part, weights[window], count) >= least)
    return chosen


def fill_holes(mask: NDArray, weights: NDArray) -> None:
    """Add to `mask` the gaps that it encloses and whose `weights` add up to more than zero."""
    for window, part in clusters(mask):
        labels, count = ndimage.label(~part)
        is_hole = np.arange(count + 1) > 0
        for edge in (labels[0], labels[-1], labels[:, 0], labels[:, -1]):
            is_hole[edge] = False
        if is_hole.any():
            gaps = ~mask[window]
            _mark(mask[window], labels, gaps, is_hole & (_totals(labels, gaps, weights[window], count) > 0))


def near(mask: NDArray, cells: float) -> NDArray:
    """Whether each cell lies within about `cells` of the mask."""
    step = max(int(cells / 4), 1)
    radius = round(cells / step)
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return _refine(ndimage.binary_dilation(coarsen(mask, step), x**2 + y**2 <= radius**2), step, mask.shape)


def coarsen(mask: NDArray, step: int) -> NDArray:
    """Whether each block of `step` by `step` cells has a marked one."""
    rows = mask[::step].copy()
    for shift in range(1, step):
        shifted = mask[shift::step]
        rows[: len(shifted)] |= shifted
    return np.logical_or.reduceat(rows, np.arange(0, mask.shape[1], step), axis=1)


def _totals(labels: NDArray, cells: NDArray, weights: NDArray, count: int) -> NDArray:
    """Each label's sum over `cells`. Taken in strips, because `bincount` copies at eight bytes a value."""
    parts = (
        np.bincount(labels[rows][cells[rows]], weights[rows][cells[rows]], count + 1)
        for rows in strips(labels.shape, STRIP_ROWS)
    )
    return sum(parts, np.zeros(count + 1))


def _mark(target: NDArray, labels: NDArray, cells: NDArray, is_chosen: NDArray) -> None:
    for rows in strips(labels.shape, STRIP_ROWS):
        target[rows][cells[rows]] = is_chosen[labels[rows][cells[rows]]]


def _refine(coarse: NDArray, step: int, shape: tuple[int, ...]) -> NDArray:
    return coarse.repeat(step, axis=1)[:, : shape[1]].repeat(step, axis=0)[: shape[0]]
