"""Tell flares, factories and volcanoes from wildfires by their pattern: a wildfire moves on."""

import numpy as np
import pandas as pd

from scarline.detections import sphere

SPOT_M = 500.0
PATCH_LINK_M = 1_000.0
MOVING_DETECTIONS = 4
LARGE_BURN_SPOTS = 40
# Pockets in and around a large burn smoulder for weeks. A short record shows little of its scar.
NEAR_BURN_M, NEAR_BURN_IN_SHORT_RECORD_M = 6_000.0, 30_000.0


def fixed_sources(rows: pd.DataFrame) -> np.ndarray:
    """Mark the detections of fixed heat sources in up to a month of detections.

    Spots of 500 m are joined into patches, and each patch is judged by its typical spot. The thresholds
    favour keeping a row: a flare on the map is a nuisance, and a wildfire left off it is a danger.
    """
    if rows.empty:
        return np.zeros(0, bool)
    latitude, longitude = rows["latitude"].to_numpy(), rows["longitude"].to_numpy()
    points = sphere.to_points(latitude, longitude)
    spot = sphere.cells(latitude, longitude, SPOT_M)
    spot_centres = sphere.means(points, spot)
    patch_of_spot = sphere.components(len(spot_centres), sphere.links_within(spot_centres, PATCH_LINK_M))
    patch = patch_of_spot[spot]
    patch_centres = sphere.means(points, patch)

    elapsed = ((rows["time"] - rows["time"].min()) / pd.Timedelta(days=1)).to_numpy()
    day = elapsed.astype(np.int64)
    spots = pd.Series(day).groupby(spot).agg(["nunique", "min", "max"])
    patch_day = pd.factorize(patch.astype(np.int64) << 32 | day)[0]
    each_row = {
        "hot_days": spots["nunique"].to_numpy()[spot],
        "span_days": (spots["max"] - spots["min"] + 1).to_numpy()[spot],
        "radius_m": np.linalg.norm(points - patch_centres[patch], axis=1),
        "drift_m": np.linalg.norm(sphere.means(points, patch_day)[patch_day] - patch_centres[patch], axis=1),
        "flagged": rows["flagged"].to_numpy(float),
    }
    typical = pd.DataFrame(each_row).groupby(patch).median()
    hot_days, span_days, radius_m, drift_m, flagged = typical.to_numpy().T

    # A fire can linger in one spot. It shows itself when it moves onto spots that were never hot.
    moved = np.bincount(patch, spots["min"].to_numpy()[spot] >= day.max() - 2)
    is_moving = (moved >= MOVING_DETECTIONS) & (moved >= np.bincount(patch, elapsed > elapsed.max() - 3) / 3)
    first_row = np.unique(patch_day, return_index=True)[1]
    lives = pd.Series(day[first_row]).groupby(patch[first_row]).agg(["size", "min", "max"])
    days_seen, first_day, last_day = lives.to_numpy().T
    stays_put = (drift_m < 250) & ~is_moving & (days_seen >= 3)

    # A lone fire can smoulder for weeks. It shows itself by how it began: with a run over ground that then
    # cooled, or too late for a source that is seen this often to have been missed until then.
    power = np.nan_to_num(rows["frp"].to_numpy())
    early_power = np.bincount(patch, power * (day < first_day[patch] + 3))
    cooled = np.bincount(patch_of_spot, spots["max"].to_numpy() < first_day[patch_of_spot] + 4)
    began_with_run = (
        (cooled >= 3) & (early_power > np.bincount(patch, power) / 2) & (last_day - first_day >= 9)
    )
    seen_share = np.minimum(days_seen / (day.max() - first_day + 1), 0.8)
    broke_out = (flagged == 0) & (began_with_run | ((1 - seen_share) ** first_day < 0.001))

    certain = (flagged > 0) | ((span_days >= 18) & (hot_days >= 10))
    recurs = ((span_days >= 18) & (hot_days >= 4)) | (stays_put & (span_days >= 10))
    always_there = stays_put & (
        span_days >= np.maximum(4, np.where(radius_m < 330, 0.55, 0.8) * (day.max() + 1))
    )
    large_burn = ((np.bincount(patch_of_spot) >= LARGE_BURN_SPOTS) & ~certain)[patch_of_spot]
    to_burn = sphere.tree(spot_centres[large_burn]).query(
        patch_centres, distance_upper_bound=NEAR_BURN_IN_SHORT_RECORD_M
    )[0]
    unexplained = (recurs & (to_burn > NEAR_BURN_M)) | (
        always_there & (to_burn > NEAR_BURN_IN_SHORT_RECORD_M)
    )
    fixed = ((certain | unexplained) & ~broke_out)[patch]

    # A fire that starts beside a fixed source joins its patch, but soon leaves the spots that recur.
    core = fixed & ((each_row["span_days"] >= 3) | rows["flagged"].to_numpy())
    distance = sphere.tree(spot_centres[np.unique(spot[core])]).query(points[fixed])[0]
    fixed[fixed] = distance <= PATCH_LINK_M
    return fixed | rows["flagged"].to_numpy()
