"""The result of a forecast."""

import os
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scarline.detections.overpasses import HOUR
from scarline.progress import Progress, silent
from scarline.spread.fire_map import FireMap
from scarline.spread.notices import Notice
from scarline.spread.situation import HORIZON_H, ActiveFire, Situation

if TYPE_CHECKING:
    import xarray

SUMMARY_VERSION = 1
MEANING = "Chance that a satellite reports fire within 375 m in the 24 hours after the issue time"
CAUTION = "This forecast is no basis for life-safety decisions. Follow your local authorities."


@dataclass(frozen=True)
class Fire:
    id: str
    latitude: float
    longitude: float
    expected_ha: float
    """The expected footprint of the coming detections, not burned area: one detection covers 44 ha."""
    new_ground_ha: float
    """The part of `expected_ha` with no detection within 375 m in the 30 days before."""
    detections_24h: int
    last_seen: pd.Timestamp
    meaning: str = field(repr=False)
    active: ActiveFire = field(repr=False, compare=False)
    map: FireMap = field(repr=False, compare=False)

    @property
    def raster(self) -> str:
        """Where `Outlook.save` puts the map, inside its folder."""
        return f"fires/{self.id}.tif"

    @cached_property
    def probability(self) -> "xarray.DataArray":
        """From 0 to 1, on a grid in metres."""
        return self._georeferenced(self.map.probability, "probability").assign_attrs(
            long_name=self.meaning, units="1"
        )

    @cached_property
    def new_ground(self) -> "xarray.DataArray":
        """True where no detection lay within 375 m in the 30 days before."""
        return self._georeferenced(~self.map.burned, "new_ground")

    def _georeferenced(self, values: np.ndarray, name: str) -> "xarray.DataArray":
        import xarray
        from rioxarray.rioxarray import affine_to_coords

        centres = affine_to_coords(self.map.transform, width=values.shape[1], height=values.shape[0])
        array = xarray.DataArray(values, centres, ("y", "x"), name)
        return array.rio.write_crs(self.active.wkt, inplace=True).rio.write_transform(
            self.map.transform, inplace=True
        )

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "latitude": self.latitude,
            "longitude": self.longitude,
            "expected_ha": round(self.expected_ha, 1),
            "new_ground_ha": round(self.new_ground_ha, 1),
            "peak_probability": round(float(self.map.probability[self.map.lead_m >= 0].max()), 3),
            "detections_24h": self.detections_24h,
            "last_seen": _iso(self.last_seen),
            "layers": list(self.map.layers),
            "raster": self.raster,
        }


@dataclass(frozen=True)
class Outlook:
    as_of: pd.Timestamp
    fires: list[Fire] = field(repr=False)
    """Largest expected growth first."""
    satellites: list[str]
    detections: dict[str, Any]
    """How many rows were `read`, `used`, and `dropped` for each reason."""
    notices: list[Notice]
    model: dict[str, Any] = field(repr=False)
    situation: Situation = field(repr=False, compare=False)
    simulated: bool = False

    @property
    def layers(self) -> list[str]:
        """The optional layers that shaped at least one fire's map."""
        return sorted({layer for fire in self.fires for layer in fire.map.layers})

    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        return {
            "format_version": SUMMARY_VERSION,
            "as_of": _iso(self.as_of),
            "valid_until": _iso(self.as_of + HORIZON_H * HOUR),
            "simulated": self.simulated,
            "meaning": meaning(self.model),
            "caution": CAUTION,
            "satellites": self.satellites,
            "history_days": round(self.situation.history.days, 1),
            "model": self.model["name"],
            "layers": self.layers,
            "notices": [asdict(notice) for notice in self.notices],
            "detections": self.detections,
            "fires": [fire.summary() for fire in self.fires],
        }

    def save(self, folder: str | os.PathLike[str], *, progress: Progress = silent) -> None:
        """Write the page, the summary, the rasters and the polygons, replacing an earlier forecast's."""
        from scarline.spread.saving import save_outlook

        save_outlook(self, folder, progress)


def meaning(card: dict[str, Any]) -> str:
    """A model trained on daily burn maps predicts those, and says so in its card."""
    return card.get("meaning", MEANING)


def _iso(time: pd.Timestamp) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"
