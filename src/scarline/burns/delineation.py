"""Draw scars: grow them from charred cores, over ground that changed more than unburned ground did."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scarline.burns.background import CHAR_NBR, Background, can_judge
from scarline.burns.change import Change, Pair, strips
from scarline.burns.patches import heavy_patches, holes, near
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
    known, charred, changed, surplus = _judge_cells(change, background, cell_m, progress)
    progress("Drawing scars", 0, 3)
    cores = heavy_patches(charred, charred, max(CORE_HA / cell_ha, CORE_CELLS))
    del charred
    changed |= cores
    seeds = cores
    if detected is not None:
        seeds = cores & near(detected, reach) | detected & heavy_patches(changed, changed, 1 / cell_ha)
        seeds |= cores & heavy_patches(changed, seeds, 1)
    burned = heavy_patches(changed & near(seeds, reach), seeds, 1)
    progress("Drawing scars", 1, 3)
    burned |= holes(burned, surplus) & known
    progress("Drawing scars", 2, 3)
    changed &= ~burned
    # Only what passes the cut by half again counts, so that wide, marginal patches do not.
    doubtful = heavy_patches(changed, surplus - FULL_VOTE, max(DOUBTFUL_HA / cell_ha, 4) * FULL_VOTE / 2)
    return Delineation(known, burned, cores & burned, doubtful | cores & ~burned)


def cut_at(change: Change, threshold: float) -> Delineation:
    """The plain rule, dNBR above a number, with no correction and no context."""
    known, burned = np.empty(change.shape, bool), np.empty(change.shape, bool)
    for rows in strips(change.shape):
        dnbr = change[rows].dnbr
        known[rows], burned[rows] = ~np.isnan(dnbr), dnbr > threshold
    return Delineation(known, burned, burned, np.zeros_like(burned))


def _judge_cells(
    change: Change, background: Background, cell_m: float, progress: Progress
) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """Which cells are known, charred and changed, and by how much each passes half the cut."""
    known, charred, changed = (np.empty(change.shape, bool) for _ in range(3))
    votes, surplus = np.empty(change.shape, np.int8), np.empty(change.shape, np.int8)
    radius = int(np.clip(round(NEIGHBOURHOOD_M / cell_m / 2), 1, 12))

    def judge(rows: slice) -> None:
        part = change[rows]
        seen = known[rows] = can_judge(part)
        evidence = background.evidence(part)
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
        top = max(rows.start - radius, 0)
        sums = _box_sums(votes[top : rows.stop + radius], radius)[rows.start - top : rows.stop - top]
        changed[rows] = (sums > 0) & known[rows]

    for work, step in ((judge, "Weighing the change"), (pool, "Pooling neighbours")):
        map_in_threads(work, list(strips(change.shape)), progress, step)
    return known, charred, changed, surplus


def _box_sums(votes: NDArray, radius: int) -> NDArray:
    """Shifted additions of small integers are ten times as fast as `scipy.ndimage.uniform_filter`."""
    padded = np.pad(votes, radius).astype(np.int16)
    shifts = range(2 * radius + 1)
    down = sum((padded[shift : shift + votes.shape[0]] for shift in shifts[1:]), padded[: votes.shape[0]])
    return sum((down[:, shift : shift + votes.shape[1]] for shift in shifts[1:]), down[:, : votes.shape[1]])
