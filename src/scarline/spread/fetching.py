"""Fetch what a forecast was not given. Only the detections are indispensable."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from scarline.boxes import Box
from scarline.errors import InputError
from scarline.progress import Progress
from scarline.sources.credits import Credit
from scarline.spread.model import Model
from scarline.spread.notices import Notice
from scarline.spread.situation import ActiveFire, Situation
from scarline.spread.surroundings import Layers, coming_wind

if TYPE_CHECKING:
    from scarline.sources.for_forecast import Fetched

FETCHABLE = ("weather", "dem", "assets")
TERRAIN_MARGIN_KM, ASSETS_MARGIN_KM = 20, 15


@dataclass
class Fetcher:
    wanted: Collection[str]
    progress: Progress
    notices: list[Notice] = field(default_factory=list)
    credits: list[Credit] = field(default_factory=list)
    layers_fetched: list[str] = field(default_factory=list)
    has_feed: bool = False
    record_from: pd.Timestamp | None = None

    def __post_init__(self) -> None:
        for name in set(self.wanted) - set(FETCHABLE):
            raise InputError(f"--fetch takes {', '.join(FETCHABLE)}, and not {name!r}.")

    def detections(self, box: Box, as_of: pd.Timestamp | None) -> list[Path]:
        from scarline.sources import for_forecast

        if as_of is not None and as_of > pd.Timestamp.now("UTC") + pd.Timedelta(hours=1):
            raise InputError(
                f"{as_of:%Y-%m-%d %H:%M} UTC is in the future. Leave out --as-of to forecast from now."
            )
        fetched = for_forecast.detections(box, as_of, self.progress)
        self.has_feed, self.record_from = fetched.feed_until is not None, fetched.record_from
        return self._keep(fetched)

    def layers(
        self, layers: Layers, model: Model, situation: Situation, fires: Sequence[ActiveFire]
    ) -> Layers:
        """Add the layers that the model can do without. Models of daily maps need their own."""
        names = [name for name in model.card["layers"] if name in self.wanted and name not in layers.given]
        if not fires or not names or model.reads_daily_maps:
            return layers
        from scarline.sources import for_forecast

        fires, as_of = _largest_first(fires), situation.history.as_of
        for name in names:
            try:
                if name == "weather":
                    places = [(fire.latitude, fire.longitude) for fire in fires]
                    fetched = for_forecast.weather(places, as_of, self.progress)
                    fuller = replace(layers, weather=fetched.paths)
                    coming_wind(fuller, situation, fires)
                else:
                    fetched = for_forecast.terrain(_boxes(situation, fires, TERRAIN_MARGIN_KM), self.progress)
                    fuller = replace(layers, dem=fetched.paths[0])
                    _ = fuller.dem_extent
            except InputError as error:
                subject = {"weather": "weather", "dem": "terrain"}[name]
                self.notices.append(
                    Notice("not_fetched", f"This forecast is made without {subject}. {error}")
                )
                continue
            layers = fuller
            self.layers_fetched.append(name)
            self._keep(fetched)
            if fetched.hindcast:
                self.notices.append(
                    Notice(
                        "hindcast",
                        "For the hours that have passed, the wind is as it turned out: a hindcast.",
                    )
                )
        return layers

    def assets(self, situation: Situation, fires: Sequence[ActiveFire]) -> list[Path]:
        if not fires or "assets" not in self.wanted:
            return []
        from scarline.sources import for_forecast

        boxes = _boxes(situation, _largest_first(fires), ASSETS_MARGIN_KM)
        try:
            return self._keep(for_forecast.assets(boxes, self.progress))
        except InputError as error:
            message = f"Settlements and roads could not be fetched, so none of them is rated. {error}"
            self.notices.append(Notice("not_fetched", message))
            return []

    def _keep(self, fetched: "Fetched") -> list[Path]:
        self.notices += [
            Notice("old_data" if message in fetched.stalls else "source", message)
            for message in fetched.notices
        ]
        self.credits.append(fetched.credited)
        return fetched.paths


def _largest_first(fires: Sequence[ActiveFire]) -> list[ActiveFire]:
    return sorted(fires, key=lambda fire: -len(fire.front))


def _boxes(situation: Situation, fires: Sequence[ActiveFire], margin_km: float) -> list[Box]:
    fronts = (Box.around(situation.latitude[fire.front], situation.longitude[fire.front]) for fire in fires)
    return [front.padded(margin_km) for front in fronts]
