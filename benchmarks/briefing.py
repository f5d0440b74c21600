"""Measure how the briefing's claims fare on fires that a model was not trained on.

    python benchmarks/briefing.py held-out.onnx SET... > src/scarline/spread/briefing/track_record.json

docs/model.md says how to train that model. A forecast is issued each day at 07:00 solar time, and every fire
with five or more detections in the last 24 hours is followed for the next 24.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from scarline.detections.archives import read_archive
from scarline.detections.history import DAY, HISTORY_DAYS, history_at
from scarline.detections.reading import Ledger
from scarline.progress import silent
from scarline.spread.briefing.heading import Advance, heading_of, next_overpasses
from scarline.spread.briefing.threats import LOW
from scarline.spread.channels import CELL_M, to_cells
from scarline.spread.evaluation.replay import Replay, issue_times
from scarline.spread.forecasting import map_fires
from scarline.spread.model import load_model
from scarline.spread.scored_ground import ScoredGround
from scarline.spread.situation import Situation
from scarline.spread.surroundings import Layers

FEWEST_DETECTIONS = 5


def fire_day(situation, fire, fire_map, later, overpass):
    rows = situation.around(fire, 30_000)
    known = to_cells(fire, situation.latitude[rows], situation.longitude[rows])
    front, own = situation.front[rows], situation.fire[rows] == fire.number
    ground = ScoredGround(known[front & own], known[front & ~own])
    position = to_cells(fire, later["latitude"].to_numpy(), later["longitude"].to_numpy())
    seen, new = ground.near(position) & ground.cells, ~ground.near(known)
    low = (ground.sample(fire_map.probability, fire_map.transform) < LOW) & ground.cells
    close = low & (ground.to_front * CELL_M <= 5_000)

    heading, advance = heading_of(fire_map, fire_map.burned), Advance(fire_map, fire_map.burned)
    reached = fire_map.near(fire, later)
    has_direction = heading.bearing is not None and (reached & advance.ground).sum() >= 2
    turn = np.angle(advance.lean(reached) / np.exp(1j * np.radians(heading.bearing or 0)), deg=True)
    own_later = later[abs(position - known[front & own].mean()) < 40]
    off = abs(own_later["time"] - overpass.time).min() / pd.Timedelta(minutes=1) if len(own_later) else np.nan
    return {
        "close": close.sum(),
        "close_reached": (close & seen).sum(),
        "any_low_reached": (low & seen).any(),
        "new": (seen & new).sum(),
        "new_low": (seen & new & low).sum(),
        "stated": heading.bearing is not None,
        "right": float(abs(turn) <= 45) if has_direction else np.nan,
        "beyond": advance.farthest_km(reached) > heading.possible_km,
        "overpass_minutes": off if off < 45 else np.nan,
    }


def fire_days(model, path):
    archive = read_archive(path)
    for as_of in issue_times(archive, Replay()):
        situation = Situation(history_at(Ledger(archive.between(as_of - HISTORY_DAYS * DAY, as_of)), as_of))
        fires = [fire for fire in situation.fires if situation.detections_24h(fire) >= FEWEST_DETECTIONS]
        later = archive.between(as_of, as_of + DAY)
        overpasses = next_overpasses(situation) if fires else {}
        for fire, fire_map in zip(fires, map_fires(situation, fires, model, Layers(), silent), strict=True):
            yield fire_day(situation, fire, fire_map, later[~later["fixed"]], overpasses[fire.number])


def record(days):
    return {
        "fire_days": len(days),
        "rated_below_1_percent": {
            "share_reached_within_5_km": round(days["close_reached"].sum() / days["close"].sum(), 5),
            "share_of_fire_days": round(days["any_low_reached"].mean(), 3),
            "share_of_new_ground": round(days["new_low"].sum() / days["new"].sum(), 3),
        },
        "heading": {
            "share_with_direction": round(days["stated"].mean(), 3),
            "share_within_45_degrees": round(days["right"].mean(), 3),
            "share_beyond_possible_km": round(days["beyond"].mean(), 3),
        },
        "overpass_median_error_minutes": round(days["overpass_minutes"].median()),
    }


if __name__ == "__main__":
    model = load_model(sys.argv[1])
    sets = {path.name: pd.DataFrame(fire_days(model, path)) for path in map(Path, sys.argv[2:])}
    for name, days in sets.items():
        print(name, json.dumps(record(days)), file=sys.stderr)
    print(json.dumps({"sets": list(sets), **record(pd.concat(sets))}, indent=1))
