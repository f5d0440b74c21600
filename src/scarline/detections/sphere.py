"""Neighbourhoods on the globe, in Earth-centred metres, where the antimeridian and poles are not special."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

EARTH_RADIUS_M = 6_371_000.0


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
    return tree(points).query_pairs(metres, output_type="ndarray")


def components(count: int, pairs: np.ndarray) -> np.ndarray:
    """Label `count` items so that those joined by a chain of pairs share a label."""
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]
