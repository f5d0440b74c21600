"""Blocks of ground that are held out whole, and the folds made of them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from scarline.susceptibility.samples import Sample
from scarline.susceptibility.survey import groups

FOLDS = 5
MIN_FOLDS = 3
MIN_TO_TRAIN = 5
FEWEST_BLOCKS, MOST_BLOCKS = 25, 100
WANTED_FIRE_BLOCKS = 10
SILL = 0.95
"""The share of its plateau at which a variogram has levelled off."""
TEST_SHARE = 0.3


def block_size(sample: Sample) -> float:
    """Twice the distance at which two places stop being alike in whether they burned, as the area allows."""
    side = max(float(np.ptp(sample.xy, axis=0).max()) / 20, 1)
    area = len(np.unique(sample.xy // side, axis=0)) * side**2
    smallest, largest = np.sqrt(area / MOST_BLOCKS), np.sqrt(area / FEWEST_BLOCKS)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(sample.paired))[:2000]
    distances, differ = pdist(sample.xy[rows]), pdist(sample.burned[rows, None], "cityblock")
    size = largest
    for reach in np.linspace(smallest, largest, 6) / 2:
        ring = np.abs(distances - reach) < 0.15 * reach
        if ring.any() and differ[ring].mean() > SILL * differ.mean():
            size = 2 * reach
            break
    # Fires that crowd into a corner need smaller blocks, or some folds would hold none.
    wanted = min(WANTED_FIRE_BLOCKS, len(np.unique(sample.scar[sample.burned])) // 2 + 1)
    while size > smallest / 4 and len(np.unique(in_blocks(sample, size).block[sample.burned])) < wanted:
        size *= 0.8
    return float(f"{size:.2g}")


def in_blocks(sample: Sample, size: float) -> Sample:
    """Put each row in a block. A scar goes whole to the block of its centre, with the ground around it.

    Were that ground left in training, the model would learn that the scar's surroundings do not burn.
    """
    fire = sample.xy[sample.burned]
    _, scar, cells = np.unique(sample.scar[sample.burned], return_inverse=True, return_counts=True)
    centres = np.column_stack([np.bincount(scar, axis) / cells for axis in fire.T])[scar]
    distance, nearest = KDTree(fire).query(sample.xy)
    places = np.where(distance[:, None] < size / 2, centres[nearest], sample.xy)
    squares = ((places - sample.xy.min(axis=0)).clip(min=0) // size).astype(np.int64)
    return replace(sample, block=np.unique(squares[:, 0] << 32 | squares[:, 1], return_inverse=True)[1])


def deal_blocks(sample: Sample, count: int, seed: int) -> NDArray:
    """The fold of each row. Blocks are dealt so that folds get about equal numbers of presences."""
    _, block = np.unique(sample.block, return_inverse=True)
    sizes = np.column_stack([np.bincount(block, rows) for rows in (sample.burned, ~sample.burned)])
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    totals, folds = np.zeros((count, 2)), np.zeros(len(sizes), int)
    jitter = np.random.default_rng(seed).uniform(0.7, 1.3, len(sizes))
    for each in shuffled[np.argsort(-(sizes[:, 0] * jitter)[shuffled], kind="stable")]:
        folds[each] = fold = totals[:, 0 if sizes[each, 0] else 1].argmin()
        totals[fold] += sizes[each]
    return folds[block]


def spatial_folds(sample: Sample, seed: int, most: int = FOLDS, fewest: int = MIN_FOLDS) -> list[NDArray]:
    """The rows that each fold holds out, with fire and no fire on both sides; or no folds if none can be."""
    for count in range(most, fewest - 1, -1):
        folds = deal_blocks(sample, count, seed)
        held = [folds == fold for fold in range(count)]
        if all(
            least_class(sample, rows) >= 1 and least_class(sample, ~rows) >= MIN_TO_TRAIN for rows in held
        ):
            return held
    return []


def least_class(sample: Sample, rows: NDArray) -> int:
    return int(np.bincount(sample.burned[rows & sample.paired], minlength=2).min())


def random_split(sample: Sample, seed: int) -> NDArray:
    """The paper's 30%, of the presences and of the absences."""
    held, random = np.zeros(len(sample), bool), np.random.default_rng(seed)
    for kind in (sample.burned, ~sample.burned & sample.paired, ~sample.paired):
        rows = random.permutation(np.flatnonzero(kind))
        held[rows[: round(TEST_SHARE * len(rows))]] = True
    return held


def clusters(sample: Sample) -> NDArray:
    """A table does not say which points share a scar, so take those that lie much closer than chance."""
    fire = sample.xy[sample.burned]
    distances, nearest = KDTree(fire).query(fire, k=6)
    close = distances <= 2 * np.median(distances[:, 1])
    scar = np.full(len(sample), -1)
    scar[sample.burned] = groups(len(fire), np.array([np.nonzero(close)[0], nearest[close]]))
    return scar
