"""Cut maps into the paper's overlapping patches, and blend patches back into maps."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import distance_transform_edt

SIDE, STEP = 50, 25
NEAR_M = 5_000.0
RECENT_DAYS = 4
Corner = tuple[int, int]

# A patch is least sure at its edges, where it cannot see the fire beyond them.
_EDGE = np.sin(np.pi * (np.arange(SIDE) + 0.5) / SIDE) ** 2
_WEIGHT = np.outer(_EDGE, _EDGE).astype(np.float32) + 1e-4


def window(corner: Corner) -> tuple[slice, slice]:
    return slice(corner[0], corner[0] + SIDE), slice(corner[1], corner[1] + SIDE)


def corners_touching(cells: np.ndarray) -> list[Corner]:
    """The patches that hold any of the marked cells."""
    rows, columns = (sorted({*range(0, size - SIDE, STEP), size - SIDE}) for size in cells.shape)
    return [(row, column) for row in rows for column in columns if cells[window((row, column))].any()]


def near(recent: np.ndarray, cell_m: float) -> np.ndarray:
    """The cells within 5 km of what burned lately."""
    return distance_transform_edt(~recent) * cell_m <= NEAR_M if recent.any() else recent


def blend(shape: Sequence[int], patches: dict[Corner, np.ndarray]) -> np.ndarray:
    total, weight = np.zeros((2, *shape), np.float32)
    for corner, patch in patches.items():
        total[window(corner)] += _WEIGHT * patch
        weight[window(corner)] += _WEIGHT
    return total / np.maximum(weight, 1e-9)
