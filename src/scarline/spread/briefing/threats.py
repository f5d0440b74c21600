"""An asset in a fire's way, and why a low figure does not make it safe."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

LOW = 0.01
CLOSE_KM = 3  # an asset this near a fire is listed with it, however low its figure
TRACK_RECORD = Path(__file__).with_name("track_record.json")


@dataclass(frozen=True)
class Threat:
    name: str
    kind: str
    probability: float
    distance_km: float
    """To the fire's nearest detection of the last three days."""


@cache
def track_record() -> dict[str, Any]:
    """How the briefing's claims fared on held-out fires, as `benchmarks/briefing.py` measured it."""
    return json.loads(TRACK_RECORD.read_bytes())


def low_is_not_safe() -> str:
    low = track_record()["rated_below_1_percent"]
    one_in = round(1 / low["share_reached_within_5_km"], -1)
    return (
        "Under 1% does not mean safe. On fires that the standard model was not trained on, fire reached "
        f"1 in {one_in:,.0f} of the places rated below 1% within 5 km of a front. Within 15 km, it reached "
        f"some place rated so low on {low['share_of_fire_days']:.0%} of days, and those were "
        f"{low['share_of_new_ground']:.0%} of all the new ground that burned."
    )
