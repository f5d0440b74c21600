"""The result of a forecast."""

import os
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from scarline.detections.overpasses import HOUR
from scarline.progress import Progress, silent
from scarline.sources.credits import Credit
from scarline.spread.briefing.threats import low_is_not_safe, track_record
from scarline.spread.fire import Fire, iso
from scarline.spread.notices import Notice
from scarline.spread.situation import HORIZON_H, Situation

if TYPE_CHECKING:
    from scarline.spread.briefing.review import Review

SUMMARY_VERSION = 1
MEANING = "Chance that a satellite reports fire within 375 m in the 24 hours after the issue time"
CAUTION = "This forecast is no basis for life-safety decisions. Follow your local authorities."
ASSET_FIELDS = ["name", "kind", "probability", "distance_km", "fire_id", "latitude", "longitude"]


@dataclass(frozen=True)
class Outlook:
    as_of: pd.Timestamp
    fires: list[Fire] = field(repr=False)
    """First those that threaten an asset, by its probability; then by expected growth."""
    satellites: list[str]
    detections: dict[str, Any]
    """How many rows were `read`, `used`, and `dropped` for each reason."""
    notices: list[Notice]
    assets: pd.DataFrame | None = field(repr=False, compare=False)
    """`ASSET_FIELDS` and `geometry` in degrees, the highest probability first. None if none were given."""
    previous: "Review | None"
    credits: list[Credit] = field(repr=False)
    model: dict[str, Any] = field(repr=False)
    situation: Situation = field(repr=False, compare=False)
    simulated: bool = False

    @property
    def layers(self) -> list[str]:
        """The optional layers that shaped at least one fire's map."""
        return sorted({layer for fire in self.fires for layer in fire.map.layers})

    @property
    def has_old_data(self) -> bool:
        return any(notice.kind == "old_data" for notice in self.notices)

    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        assets = pd.DataFrame(self.assets, columns=ASSET_FIELDS).astype(object)
        return {
            "format_version": SUMMARY_VERSION,
            "as_of": iso(self.as_of),
            "valid_until": iso(self.as_of + HORIZON_H * HOUR),
            "simulated": self.simulated,
            "meaning": meaning(self.model),
            "caution": CAUTION,
            "low_is_not_safe": low_is_not_safe(),
            "track_record": track_record(),
            "satellites": self.satellites,
            "history_days": round(self.situation.history.days, 1),
            "model": self.model["name"],
            "layers": self.layers,
            "credits": self.credits,
            "notices": [asdict(notice) for notice in self.notices],
            "detections": self.detections,
            "fires": [fire.summary() for fire in self.fires],
            "assets": assets.where(assets.notna(), None).to_dict("records"),
            "previous": self.previous and self.previous.summary(),
        }

    def save(self, folder: str | os.PathLike[str], progress: Progress = silent) -> None:
        """Write the pages, the summary, the rasters and the polygons, replacing an earlier forecast's."""
        from scarline.spread.outputs.saving import save_outlook

        save_outlook(self, folder, progress)

    def _repr_html_(self) -> str:
        from scarline.spread.outputs.sheets import notebook_view

        return notebook_view(self)


def meaning(card: dict[str, Any]) -> str:
    """A model trained on daily burn maps predicts those, and says so in its card."""
    return card.get("meaning", MEANING)
