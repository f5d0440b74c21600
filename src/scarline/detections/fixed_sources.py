"""Tell flares, factories and volcanoes from wildfires by their pattern: a wildfire moves on."""

import numpy as np
import pandas as pd

from scarline.detections import sphere

SPOT_M = 500.0
PATCH_LINK_M = 1_000.0
SURROUNDINGS_M = 6_000.0
MOVING_DETECTIONS = 4
LARGE_BURN_SPOTS, OLD_SCAR_M = 40, 30_000.0
SCAR_SPOTS = 40  # more spots than this around a patch make it a pocket of a larger burn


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
    patch_of_spot = sphere.components(len(spot_centres), sphere.pairs_within(spot_centres, PATCH_LINK_M))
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
    share_of_record = typical["span_days"] / (day.max() + 1)

    outlasts_any_fire = (typical["span_days"] >= 18) & (typical["hot_days"] >= 4)
    recurs = typical["span_days"] >= 10
    always_there = typical["span_days"] >= 4
    always_there &= share_of_record >= np.where(typical["radius_m"] < 330, 0.55, 0.8)
    stays_put = (
        (recurs | always_there) & (typical["drift_m"] < 250) & (pd.Series(day).groupby(patch).nunique() >= 3)
    ).to_numpy(copy=True)
    around = sphere.tree(spot_centres).query_ball_point(
        patch_centres[stays_put], SURROUNDINGS_M, return_length=True
    )
    stays_put[stays_put] = around <= SCAR_SPOTS
    # In a short record, the smouldering pockets of a large fire's older scar look just as steady.
    in_large_burn = np.bincount(patch_of_spot)[patch_of_spot] >= LARGE_BURN_SPOTS
    brief = stays_put & ~recurs.to_numpy()
    stays_put[brief] = sphere.tree(spot_centres[in_large_burn]).query(patch_centres[brief])[0] > OLD_SCAR_M
    # A fire can linger in one spot for weeks. It shows itself when it moves onto spots that were never hot.
    lately = elapsed > elapsed.max() - 3
    moved = np.bincount(patch, spots["min"].to_numpy()[spot] >= day.max() - 2)
    stays_put &= (moved < MOVING_DETECTIONS) | (moved < np.bincount(patch, lately) / 3)
    fixed = (outlasts_any_fire.to_numpy() | stays_put | (typical["flagged"].to_numpy() > 0))[patch]

    # A fire that starts beside a fixed source joins its patch, but soon leaves the spots that recur.
    core = fixed & ((each_row["span_days"] >= 3) | rows["flagged"].to_numpy())
    distance = sphere.tree(spot_centres[np.unique(spot[core])]).query(points[fixed])[0]
    fixed[fixed] = distance <= PATCH_LINK_M
    return fixed | rows["flagged"].to_numpy()
