"""Group detections into fires."""

import numpy as np
import pandas as pd

from scarline.detections import sphere

SPOT_M = 400.0
FRONT_LINK_M = 3_000.0
SCAR_LINK_M = 1_000.0
ACTIVE_H = 48.0
# Cloud or smoke can hide a large fire for two days, so it is kept for a third.
LARGE_ACTIVE_H, LARGE_DETECTIONS = 72.0, 20
TRACK_LINKS = ((5_000.0, 6), (1_500.0, 60))


def group_fires(latitude: np.ndarray, longitude: np.ndarray, age_h: np.ndarray) -> np.ndarray:
    """Number the active fires from 0, and give -1 to detections of fires that are out.

    Recent detections within 3 km are one fire, and so are fronts joined by an unbroken scar.
    """
    if not len(age_h):
        return np.zeros(0, int)
    spot = sphere.cells(latitude, longitude, SPOT_M)
    centres = sphere.means(sphere.to_points(latitude, longitude), spot)
    recent = age_h < LARGE_ACTIVE_H
    front = np.unique(spot[recent])
    links = [
        sphere.links_within(centres, SCAR_LINK_M),
        front[sphere.links_within(centres[front], FRONT_LINK_M)],
    ]
    group = sphere.components(len(centres), np.concatenate(links))[spot]
    active = (np.bincount(group, age_h < ACTIVE_H) > 0) | (np.bincount(group, recent) >= LARGE_DETECTIONS)
    return np.where(active, np.cumsum(active) - 1, -1)[group]


def track_fires(latitude: np.ndarray, longitude: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Number whole fires: detections within 5 km and six days, or 1.5 km and two months, are one."""
    event = pd.factorize(sphere.cells(latitude, longitude, 1_000) << 20 | (day - day.min()))[0]
    events = sphere.means(np.column_stack([sphere.to_points(latitude, longitude), day]), event)
    links = [sphere.links_within(events * [1, 1, 1, metres / days], metres) for metres, days in TRACK_LINKS]
    return sphere.components(len(events), np.concatenate(links))[event]
