"""Score an earlier forecast against what was then detected."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from scarline.detections import sphere
from scarline.detections.fires import LARGE_ACTIVE_H
from scarline.detections.overpasses import HOUR
from scarline.progress import Progress
from scarline.spread.briefing.heading import POSSIBLE
from scarline.spread.briefing.previous import Previous
from scarline.spread.channels import CELL_M, first_cell, to_cells
from scarline.spread.evaluation.scores import EDGES, average_precision, number
from scarline.spread.fire import iso
from scarline.spread.notices import STALE_H, missed_passes
from scarline.spread.provenance import places_by_month, shares_ground
from scarline.spread.scored_ground import SCORED_M, ScoredGround
from scarline.spread.situation import HORIZON_H, ActiveFire, Situation
from scarline.threads import map_in_threads

NEARLY_OVER_H = 22  # an issue time that follows the last overpass drifts by an orbit from day to day
HECTARES = CELL_M**2 / 10_000


@dataclass(frozen=True)
class Review:
    """How the earlier forecast did. Scores are None where nothing was detected or nothing can be said."""

    as_of: pd.Timestamp
    hours: float
    """How many of its 24 hours have passed."""
    score: dict[str, Any] | None
    fires: list[dict[str, Any]] = field(repr=False)
    """The score of each of its fires, with that fire's `id`."""
    no_longer_detected: list[str]
    remarks: list[str]
    areas: pd.DataFrame = field(repr=False, compare=False)
    detections: pd.DataFrame = field(repr=False, compare=False)
    """What followed: `latitude`, `longitude`, and whether it was `foreseen`, at 5% or more."""

    @property
    def is_over(self) -> bool:
        return self.hours >= NEARLY_OVER_H

    def summary(self) -> dict[str, Any]:
        names = "hours", "score", "remarks", "no_longer_detected", "fires"
        return {"as_of": iso(self.as_of), **{name: getattr(self, name) for name in names}}


def review(
    previous: Previous,
    fronts: pd.DataFrame,
    in_box: np.ndarray,
    ended: list[int],
    situation: Situation,
    card: dict[str, Any],
    progress: Progress,
) -> Review:
    """`in_box` marks the rows of `fronts` that lie in today's area."""
    since_h = (situation.history.as_of - previous.as_of) / HOUR
    after_h = since_h - situation.age_h
    satellite = situation.history.wildfire["satellite"]
    later = (after_h > 0) & (after_h <= HORIZON_H)
    if satellite.isin(previous.satellites).any():  # the forecast was for these, and others would see more
        later &= satellite.isin(previous.satellites).to_numpy()
    fires = _earlier_fires(previous, fronts, in_box, situation, since_h)
    can_score, remarks = _limits(previous, situation, since_h)
    scorer = _Scorer(previous, fronts, situation, np.flatnonzero(later))
    results = map_in_threads(scorer, fires if can_score else [], progress, "Scoring the previous forecast")

    ids, compared = previous.fires["id"], {fire.number for fire in fires}
    if left_out := len(ids) - len(fires):
        remarks.append(
            f"{left_out:,} of its {len(ids):,} fires are left out: today's input lacks them, "
            "or shows them to be fixed sources."
        )
    places = [(fire.latitude, fire.longitude, previous.as_of) for fire in fires]
    if results and shares_ground(
        card["trained_on"], [{"months": places_by_month(*zip(*places, strict=True))}]
    ):
        remarks.append("The model was trained on this place and time, so the score flatters it.")
    none = pd.DataFrame({"latitude": [], "longitude": [], "foreseen": np.zeros(0, bool)})
    return Review(
        as_of=previous.as_of,
        hours=round(min(since_h, HORIZON_H), 1),
        score=_score(sum(counts for counts, _ in results)) if results else None,
        fires=[
            {"id": ids[f.number], **_score(counts)} for f, (counts, _) in zip(fires, results, strict=False)
        ],
        no_longer_detected=[ids[fire] for fire in ended if fire in compared],
        remarks=remarks,
        areas=previous.areas[previous.areas["fire_id"].isin(ids[list(compared)])],
        detections=pd.concat([none, *(seen for _, seen in results)], ignore_index=True),
    )


def _earlier_fires(
    previous: Previous, fronts: pd.DataFrame, in_box: np.ndarray, situation: Situation, since_h: float
) -> list[ActiveFire]:
    """A fire whose own detections are missing from an input that should hold them lies outside its area."""
    covered = in_box
    if 24 * situation.history.days >= since_h + LARGE_ACTIVE_H:
        points = sphere.to_points(fronts["latitude"].to_numpy(), fronts["longitude"].to_numpy())
        covered = covered & np.isfinite(situation.tree.query(points, distance_upper_bound=2 * CELL_M)[0])
    return [
        ActiveFire(int(fire), previous.fires["latitude"][fire], previous.fires["longitude"][fire], rows)
        for fire, rows in fronts.groupby("fire").indices.items()
        if covered[rows].any()
    ]


def _limits(previous: Previous, situation: Situation, since_h: float) -> tuple[bool, list[str]]:
    """Unobserved is not unburned: say whether the input shows enough of the 24 hours, and what it lacks."""
    hours = (situation.reports["time"] - previous.as_of) / HOUR
    unseen_h = since_h - 24 * situation.history.days
    if unseen_h > STALE_H:
        return False, ["It is not scored, because the input does not go back to its 24 hours."]
    if not ((hours > 0) & (hours <= HORIZON_H)).any():
        return False, [
            "It is not scored, because the input has no detection at all in its 24 hours. The fires may have "
            "died down, or gone unobserved."
        ]
    remarks = {
        f"Only {since_h:.0f} of its 24 hours have passed, so more may yet be detected.": since_h
        < NEARLY_OVER_H,
        f"The input begins {unseen_h:.0f} hours into it, and may lack an overpass.": unseen_h >= 1,
        "The data has a gap, so too little fire may have been observed.": missed_passes(situation, since_h),
    }
    return True, [remark for remark, applies in remarks.items() if applies]


class _Scorer:
    def __init__(
        self, previous: Previous, fronts: pd.DataFrame, situation: Situation, later: np.ndarray
    ) -> None:
        self.previous = previous
        self.fire, self.last_day = fronts["fire"].to_numpy(), fronts["last_day"].to_numpy(bool)
        self.before = fronts[["latitude", "longitude"]].to_numpy(float)
        self.after = np.column_stack([situation.latitude[later], situation.longitude[later]])
        self.trees = [sphere.tree(sphere.to_points(*places.T)) for places in (self.before, self.after)]

    def __call__(self, fire: ActiveFire) -> tuple[np.ndarray, pd.DataFrame]:
        """Count the cells by unburned or burned and by probability, for the forecast and for persistence."""
        centre = sphere.to_points(np.array(fire.latitude), np.array(fire.longitude))
        radius = np.linalg.norm(self.trees[0].data[fire.front] - centre, axis=1).max() + 2 * SCORED_M
        before, after = (np.array(tree.query_ball_point(centre, radius), int) for tree in self.trees)
        known, seen = to_cells(fire, *self.before[before].T), to_cells(fire, *self.after[after].T)
        own = self.fire[before] == fire.number
        ground = ScoredGround(known[own], known[~own])
        forecast = ground.sample(*self.previous.probability(fire.number))
        burned = ground.near(seen)[ground.cells]
        persistence = ground.near(known[self.last_day[before]]).astype(float)
        counts = [_histogram(each[ground.cells], burned) for each in (forecast, persistence)]

        cell = np.round(seen - first_cell(ground.transform))
        row, column = (
            a.astype(int).clip(0, n - 1) for a, n in zip((cell.imag, cell.real), ground.shape, strict=True)
        )
        places = pd.DataFrame(self.after[after], columns=["latitude", "longitude"])
        places["foreseen"] = forecast[row, column] >= POSSIBLE
        return np.array(counts), places[ground.cells[row, column] & (cell == column + 1j * row)]


def _histogram(probability: np.ndarray, burned: np.ndarray) -> list[np.ndarray]:
    """The unburned cells, the burned ones, and those expected to burn."""
    bins = np.searchsorted(EDGES, probability, side="right") - 1
    return [np.bincount(bins, weights, len(EDGES)) for weights in (~burned, burned, probability)]


def _score(counts: Any) -> dict[str, Any]:
    (_, burned, expected), precision = counts[0], average_precision(counts[:, :2])
    return {
        "average_precision": number(precision[0]),
        "persistence_average_precision": number(precision[1]),
        "expected_ha": round(expected.sum() * HECTARES, 1),
        "observed_ha": round(burned.sum() * HECTARES, 1),
        "share_foreseen": round(burned[EDGES >= POSSIBLE].sum() / burned.sum(), 3) if burned.any() else None,
    }
