"""Neighbourhoods on the globe, in Earth-centred metres, where the antimeridian and poles are not special."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

EARTH_RADIUS_M = 6_371_000.0
SLAB_POINTS = 20_000


def to_points(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    north, east = np.radians(latitude), np.radians(longitude)
    ring = np.cos(north)
    return EARTH_RADIUS_M * np.stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)], axis=-1)


def to_degrees(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y, z = points.T
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def cells(latitude: np.ndarray, longitude: np.ndarray, size_m: float) -> np.ndarray:
    """Number the near-square cells that hold these positions, from 0 and in order of appearance."""
    step = np.degrees(size_m / EARTH_RADIUS_M)
    row = np.floor(latitude / step)
    column = np.floor((longitude + 180) * np.cos(np.radians((row + 0.5) * step)) / step)
    return pd.factorize(row.astype(np.int64) << 32 | column.astype(np.int64))[0]


def means(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean point of each group."""
    return np.column_stack([np.bincount(groups, axis) for axis in points.T]) / np.bincount(groups)[:, None]


def tree(points: np.ndarray) -> KDTree:
    return KDTree(points, balanced_tree=False, compact_nodes=False)  # much quicker to build


def pairs_within(points: np.ndarray, metres: float) -> np.ndarray:
    """The lower index of each pair comes first. A pair may be listed twice."""
    found = [slab[_pairs(points[slab], metres)] for slab in _slabs(points, metres)]
    return np.sort(np.concatenate(found), axis=1)


def links_within(points: np.ndarray, metres: float) -> np.ndarray:
    """Pairs that join the same groups as `pairs_within`, but are few however densely the points lie."""
    links = []
    for slab in _slabs(points, metres):
        group = components(len(slab), _pairs(points[slab], metres))
        links.append(np.column_stack([slab[np.unique(group, return_index=True)[1]][group], slab]))
    return np.concatenate(links)


def components(count: int, pairs: np.ndarray) -> np.ndarray:
    """Label `count` items so that those joined by a chain of pairs share a label."""
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _pairs(points: np.ndarray, metres: float) -> np.ndarray:
    return tree(points).query_pairs(metres, output_type="ndarray")


def _slabs(points: np.ndarray, metres: float) -> Iterator[np.ndarray]:
    """Indices of overlapping slices, one of which holds any close pair. Each fits the processor's cache."""
    if len(points) <= SLAB_POINTS:
        yield np.arange(len(points))
        return
    along = points[:, np.ptp(points[:: len(points) // 1000], axis=0).argmax()]
    order = along.argsort()
    along, start = along[order], 0
    while start < len(order):
        stop = max(min(start + SLAB_POINTS, len(order)), along.searchsorted(along[start] + 3 * metres))
        yield order[start : along.searchsorted(along[stop - 1] + metres, "right")]
        start = stop
