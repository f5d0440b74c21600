"""Forecast one fire with a model that was trained on daily burn maps."""

import numpy as np
import pandas as pd
from affine import Affine

from scarline.detections import sphere
from scarline.detections.burn_maps import burn_maps
from scarline.detections.history import HISTORY_DAYS
from scarline.errors import InputError
from scarline.spread.channels import CELL_M, to_cells
from scarline.spread.daily.channels import LAYER_OF, Days, channels_or_gaps
from scarline.spread.daily.patches import NEAR_M, SIDE, blend, corners_touching, window
from scarline.spread.fire_map import FADE_M, FireMap, check_size, toward_neighbours, toward_rim
from scarline.spread.model import Model
from scarline.spread.situation import ActiveFire, Situation
from scarline.spread.surroundings import Layers, fire_grid

RIM_M = NEAR_M + 2 * FADE_M


def map_from_days(
    situation: Situation, fire: ActiveFire, model: Model, layers: Layers, failures: dict[str, InputError]
) -> FireMap:
    """Each of the model's days is 24 hours, counted back from the issue time."""
    card = model.card
    cell_m, steps = card["cell_m"], card["time_steps"]
    rows = situation.around(fire, 2 * RIM_M)
    position = to_cells(fire, situation.latitude[rows], situation.longitude[rows]) * CELL_M / cell_m
    points, own = np.column_stack([position.real, position.imag]), situation.fire[rows] == fire.number
    front, margin = situation.front[rows], max(RIM_M / cell_m + 1, SIDE / 2)
    corner = np.floor(points[own & front].min(axis=0) - margin)
    width, height = (np.ceil(points[own & front].max(axis=0) + margin) - corner).astype(int).tolist()
    check_size(fire, (height, width), cell_m)
    points -= corner
    transform = Affine(cell_m, 0, corner[0] * cell_m, 0, -cell_m, -corner[1] * cell_m)

    days_ago = situation.age_h[rows] // 24
    record = max(int(days_ago[own].max()) + 1, steps)
    by_day = [
        points[own & (days_ago == ago)] for ago in reversed(range(min(record, max(HISTORY_DAYS, steps))))
    ]
    maps = burn_maps(by_day, (height, width), cell_m, card["spread_rate_m"], first=len(by_day) - steps)
    burning = np.stack([each for each, _ in maps])
    edges = pd.date_range(end=situation.history.as_of, periods=steps + 1)
    days = Days(fire_grid(fire, transform, (height, width)), edges, burning)
    cover: dict[str, float] = {}
    names, classes = card["variables"], card["land_cover_classes"]
    channels = dict(channels_or_gaps(layers, days, names, classes, cover, failures), fire=burning)
    for name in [name for name, share in cover.items() if 0 < share < 0.95]:
        layers.notify(
            f"{name} is missing for part of the last {steps} days or of a fire; its mean stands in."
        )
    used = tuple(name for name in card["layers"] if all(v for n, v in cover.items() if LAYER_OF[n] == name))

    centres = np.moveaxis(np.indices((height, width))[::-1] + 0.5, 0, -1)
    to_own, to_other, to_any = (
        np.minimum(
            sphere.tree(points[chosen]).query(centres, distance_upper_bound=3 * margin)[0] * cell_m, 1e6
        )
        for chosen in (own & front, ~own & front, np.ones(len(rows), bool))
    )
    patches = {}
    for each in corners_touching(to_own < RIM_M):
        cut = [np.broadcast_to(channels[name], burning.shape)[:, *window(each)] for name in card["channels"]]
        frames = np.stack(cut, axis=1, dtype=np.float32)[:, None]
        patches[each] = model.session.run(None, {"frames": frames})[0][0, 0]
    lead_m = to_other - to_own
    probability = blend((height, width), patches) * toward_neighbours(lead_m) * toward_rim(to_own, RIM_M)
    return FireMap(probability.astype(np.float32), lead_m, to_any <= CELL_M, transform, used)
