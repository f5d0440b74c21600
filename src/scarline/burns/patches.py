"""Work on the connected patches of a mask. Cells that touch at a corner belong together."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Window = tuple[slice, slice]

CORNERS = np.ones((3, 3), bool)
BLOCK = 16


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
            members = labels[part]
            chosen[window][part] = (totals(members, weights[window][part], count) >= least)[members]
    return chosen


def fill_holes(mask: NDArray, weights: NDArray) -> None:
    """Add to `mask` the gaps that it encloses and whose `weights` add up to more than zero."""
    for window, part in clusters(mask):
        labels, count = ndimage.label(~part)
        is_hole = np.arange(count + 1) > 0
        for edge in (labels[0], labels[-1], labels[:, 0], labels[:, -1]):
            is_hole[edge] = False
        if is_hole.any():
            enclosed = is_hole[labels] & ~mask[window]
            members = labels[enclosed]
            mask[window][enclosed] = (totals(members, weights[window][enclosed], count) > 0)[members]


def near(mask: NDArray, cells: float) -> NDArray:
    """Whether each cell lies within about `cells` of the mask."""
    step = max(int(cells / 4), 1)
    radius = round(cells / step)
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return _refine(ndimage.binary_dilation(coarsen(mask, step), x**2 + y**2 <= radius**2), step, mask.shape)


def totals(labels: NDArray, weights: NDArray, count: int) -> NDArray:
    """Each label's sum. Taken in pieces, because `bincount` copies both inputs at eight bytes a value."""
    sums, piece = np.zeros(count + 1), 2_000_000
    for start in range(0, len(labels), piece):
        sums += np.bincount(labels[start : start + piece], weights[start : start + piece], count + 1)
    return sums


def coarsen(mask: NDArray, step: int) -> NDArray:
    """Whether each block of `step` by `step` cells has a marked one."""
    rows = mask[::step].copy()
    for shift in range(1, step):
        shifted = mask[shift::step]
        rows[: len(shifted)] |= shifted
    return np.logical_or.reduceat(rows, np.arange(0, mask.shape[1], step), axis=1)


def _refine(coarse: NDArray, step: int, shape: tuple[int, ...]) -> NDArray:
    return coarse.repeat(step, axis=1)[:, : shape[1]].repeat(step, axis=0)[: shape[0]]
