"""Turn the fires' maps into a briefing. What an option needs is imported only when it is given."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from scarline.boxes import Box
from scarline.detections.overpasses import HOUR
from scarline.errors import InputError
from scarline.locations import SomePath
from scarline.progress import Progress
from scarline.spread.briefing.gazetteer import gazetteer
from scarline.spread.briefing.heading import GROWTH_NEEDS_DAYS, growth_24h, heading_of, next_overpasses
from scarline.spread.briefing.lineage import Lineage, follow_fires, name_fires
from scarline.spread.briefing.threats import LOW, Threat
from scarline.spread.fire import Fire
from scarline.spread.fire_map import FireMap
from scarline.spread.notices import Notice
from scarline.spread.outlook import meaning
from scarline.spread.situation import ActiveFire, Situation
from scarline.tables import DateOrder

if TYPE_CHECKING:
    from scarline.spread.briefing.review import Review


@dataclass
class Briefing:
    """What the user knows besides the detections, and the notices that reading it gives rise to."""

    assets: list[SomePath | pd.DataFrame]
    previous: SomePath | None
    burned: list[SomePath]
    land_cover: SomePath | None
    unburnable: Collection[int] | None
    date_order: DateOrder | None
    model_reads_land_cover: bool
    notices: list[Notice] = field(default_factory=list)

    def compose(
        self,
        situation: Situation,
        wanted: Sequence[ActiveFire],
        maps: Sequence[FireMap],
        box: Box,
        card: dict[str, Any],
        progress: Progress,
    ) -> tuple[list[Fire], pd.DataFrame | None, "Review | None"]:
        progress("Writing the briefing", 0, 1)
        ids, lineages, review = self._follow(situation, wanted, box, card, progress)
        # Assets are rated before water is cleared, or a town on a shore would read as 0.
        assets, threats = self._rate(situation, wanted, maps, ids, box)
        shown = self._on_known_ground(situation, wanted, maps)
        growth, overpasses = growth_24h(situation), next_overpasses(situation) if wanted else {}
        fires = [
            Fire(
                id=ids[fire.number],
                latitude=fire.latitude,
                longitude=fire.longitude,
                expected_ha=fire_map.hectares(),
                new_ground_ha=fire_map.hectares(new_ground_only=True),
                detections_24h=situation.detections_24h(fire),
                growth_24h_ha=float(growth[fire.number])
                if situation.history.days >= GROWTH_NEEDS_DAYS
                else None,
                last_seen=(situation.history.as_of - situation.age_h[fire.front].min() * HOUR).round("s"),
                next_overpass=overpasses.get(fire.number),
                place=gazetteer().nearest(situation.latitude[fire.front], situation.longitude[fire.front]),
                heading=heading_of(fire_map, detected=plain.burned),
                threats=threatened,
                lineage=lineages.get(fire.number),
                meaning=meaning(card),
                active=fire,
                map=fire_map,
            )
            for fire, plain, fire_map, threatened in zip(wanted, maps, shown, threats, strict=True)
        ]
        return sorted(fires, key=_urgency, reverse=True), assets, review

    def _notify(self, message: str) -> None:
        if (notice := Notice("layer", message)) not in self.notices:
            self.notices.append(notice)

    def _follow(
        self,
        situation: Situation,
        wanted: Sequence[ActiveFire],
        box: Box,
        card: dict[str, Any],
        progress: Progress,
    ) -> tuple[dict[int, str], dict[int, Lineage], "Review | None"]:
        if self.previous is None:
            return name_fires(wanted), {}, None
        from scarline.spread.briefing.previous import fronts_of, read_previous
        from scarline.spread.briefing.review import review

        previous = read_previous(self.previous)
        if previous.as_of > situation.history.as_of:
            raise InputError(
                f"{self.previous} was issued at {previous.as_of:%Y-%m-%d %H:%M} UTC, after this forecast. "
                "Give --previous an earlier one."
            )
        fronts = fronts_of(previous, situation)
        ids, lineages, ended = follow_fires(situation, previous.fires["id"].tolist(), fronts)
        in_box = box.holds(fronts["latitude"].to_numpy(), fronts["longitude"].to_numpy())
        return ids, lineages, review(previous, fronts, in_box, ended, situation, card, progress)

    def _rate(
        self,
        situation: Situation,
        wanted: Sequence[ActiveFire],
        maps: Sequence[FireMap],
        ids: dict[int, str],
        box: Box,
    ) -> tuple[pd.DataFrame | None, list[list[Threat]]]:
        if not self.assets:
            return None, [[] for _ in wanted]
        from scarline.spread.briefing.assets import rate_assets, read_assets

        return rate_assets(
            read_assets(self.assets, situation, self._notify), situation, wanted, maps, ids, box
        )

    def _on_known_ground(
        self, situation: Situation, wanted: Sequence[ActiveFire], maps: Sequence[FireMap]
    ) -> Sequence[FireMap]:
        if self.land_cover:
            from scarline.spread.briefing.fuel import UnknownLegendError, without_unburnable

            try:
                maps = without_unburnable(self.land_cover, self.unburnable, wanted, maps, self._notify)
            except UnknownLegendError as error:
                if not self.model_reads_land_cover:
                    raise
                self._notify(f"No ground is left out of the maps. {error}")
        if self.burned:
            from scarline.spread.briefing.scars import read_scars, with_scars

            scars = read_scars(self.burned, situation.history.as_of, self.date_order, self._notify)
            maps = with_scars(scars, wanted, maps, self._notify)
        return maps


def _urgency(fire: Fire) -> tuple[float, float]:
    worst = max((threat.probability for threat in fire.threats), default=0)
    return worst * (worst >= LOW), fire.new_ground_ha


def as_list(given: Any) -> list[Any]:
    """An option that takes one path or frame, or several."""
    if given is None:
        return []
    return [given] if isinstance(given, str | os.PathLike | pd.DataFrame) else list(given)
