"""Draw scars: grow them from charred cores, over ground that changed more than unburned ground did."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from scarline.burns.background import CHAR_NBR, Background, can_judge
from scarline.burns.change import Change, Pair, strips
from scarline.burns.patches import fill_holes, heavy_patches, near
from scarline.progress import Progress
from scarline.threads import map_in_threads

NEIGHBOURHOOD_M = 120
CORE_HA = 0.4
CORE_CELLS = 2
REACH_M = 1000  # how far a scar grows from a core, which stops it from running off into dry country
REACH_CELLS = 5
DOUBTFUL_HA = 5
BARE_SOIL = 1.25  # bare ground this many times as bright as char is soil or stubble
FULL_VOTE = 16
PER_CENT = 100


@dataclass(frozen=True)
class Delineation:
    known: NDArray
    burned: NDArray
    cores: NDArray
    doubtful: NDArray
    """Patches that changed as a burn does, but have no core or no detection."""


def delineate(
    change: Change, background: Background, cell_m: float, detected: NDArray | None, progress: Progress
) -> Delineation:
    """`detected` marks the cells in which a satellite saw fire. Only patches near them are then scars."""
    cell_ha = cell_m**2 / 10_000
    reach = max(REACH_M / cell_m, REACH_CELLS)
    known, charred, changed, surplus, strength = _judge_cells(change, background, cell_m, progress)
    cores = heavy_patches(charred, charred, max(CORE_HA / cell_ha, CORE_CELLS))
    changed |= cores
    changed = _without_fringe(changed, strength, background.core_cut, charred, progress)
    del charred, strength
    progress("Drawing scars", 0, 3)
    seeds = cores
    if detected is not None:
        seeds = cores & near(detected, reach) | detected & heavy_patches(changed, changed, 1 / cell_ha)
        seeds |= cores & heavy_patches(changed, seeds, 1)
    # Masks are changed in place from here, since fresh memory for a whole scene is slow to come by.
    reached = near(seeds, reach)
    reached &= changed
    burned = heavy_patches(reached, seeds, 1)
    del reached
    progress("Drawing scars", 1, 3)
    fill_holes(burned, surplus)
    burned &= known
    progress("Drawing scars", 2, 3)
    changed[burned] = False
    surplus -= FULL_VOTE  # only what passes the cut by half again counts, so wide, marginal patches do not
    doubtful = heavy_patches(changed, surplus, max(DOUBTFUL_HA / cell_ha, 4) * FULL_VOTE / 2)
    if detected is not None:
        doubtful |= cores & changed
    cores &= burned
    return Delineation(known, burned, cores, doubtful)


def cut_at(change: Change, threshold: float, cell_m: float | None = None) -> Delineation:
    """The plain rule, dNBR above a number. Given the cell size, specks smaller than a core are dropped."""
    known, burned = np.empty(change.shape, bool), np.empty(change.shape, bool)
    for rows in strips(change.shape):
        dnbr = change[rows].dnbr
        known[rows], burned[rows] = ~np.isnan(dnbr), dnbr > threshold
    if cell_m:
        burned = heavy_patches(burned, burned, CORE_HA * 10_000 / cell_m**2)
    return Delineation(known, burned, burned, np.zeros(burned.shape, bool))


def _judge_cells(
    change: Change, background: Background, cell_m: float, progress: Progress
) -> tuple[NDArray, ...]:
    """Which cells are known, charred and changed; their surplus over half the cut; their evidence."""
    known, charred, changed = (np.empty(change.shape, bool) for _ in range(3))
    votes, surplus, strength = (np.empty(change.shape, np.int8) for _ in range(3))
    radius = int(np.clip(round(NEIGHBOURHOOD_M / cell_m / 2), 1, 12))

    def judge(rows: slice) -> None:
        part = change[rows]
        seen = known[rows] = can_judge(part)
        evidence = background.evidence(part)
        strength[rows] = np.minimum(np.fmax(evidence, 0) * PER_CENT, 127) * seen
        # Votes are capped, so that a fierce burn does not spill over its edge when they are pooled.
        level = np.fmax(evidence * (FULL_VOTE / background.cut), -FULL_VOTE)
        level = np.minimum(level, 2 * FULL_VOTE).round().astype(np.int8)
        surplus[rows] = (level - FULL_VOTE // 2) * seen
        strong = seen & (evidence > background.core_cut)
        if isinstance(part, Pair):
            nir, is_bare = part.post.nir, part.post.nbr < CHAR_NBR
            strong &= is_bare & (nir < background.char_nir)
            level *= ~(is_bare & (nir > BARE_SOIL * background.char_nir))
        charred[rows] = strong
        votes[rows] = (level * (level > 0) - FULL_VOTE) * seen

    def pool(rows: slice) -> None:
        sums = _pooled(np.add, votes, rows, radius, np.int16)
        changed[rows] = (sums > 0) & known[rows]

    for work, step in ((judge, "Weighing the change"), (pool, "Pooling neighbours")):
        map_in_threads(work, list(strips(change.shape)), progress, step)
    return known, charred, changed, surplus, strength


def _without_fringe(
    changed: NDArray, strength: NDArray, core_cut: float, out: NDArray, progress: Progress
) -> NDArray:
    """Drop edge cells that hold only a sliver of the burn beside them, and would swell a small scar."""

    def trim(rows: slice) -> None:
        strongest = _pooled(np.maximum, strength, rows, 1, np.int8)
        is_sliver = (strength[rows] < strongest // 3) & (strongest > int(min(core_cut, 1) * PER_CENT))
        out[rows] = changed[rows] & (~is_sliver | _pooled(np.logical_and, changed, rows, 1, np.bool_))

    map_in_threads(trim, list(strips(changed.shape)), progress, "Trimming edges")
    return out


def _pooled(combine: np.ufunc, values: NDArray, rows: slice, radius: int, dtype: type) -> NDArray:
    """Combine the square around each cell of some rows, many times faster than `scipy.ndimage` does."""
    top, bottom = max(rows.start - radius, 0), min(rows.stop + radius, len(values))
    margins = (radius - (rows.start - top), radius - (bottom - rows.stop)), (radius, radius)
    padded: NDArray = np.pad(values[top:bottom], margins).astype(dtype, copy=False)
    height, width, shifts = rows.stop - rows.start, values.shape[1], range(2 * radius + 1)
    down = reduce(combine, (padded[shift : shift + height] for shift in shifts))
    return reduce(combine, (down[:, shift : shift + width] for shift in shifts))
