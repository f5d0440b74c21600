"""One fire's forecast and briefing."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from scarline.spread.briefing.gazetteer import Place
from scarline.spread.briefing.heading import Heading, Overpass
from scarline.spread.briefing.lineage import Lineage
from scarline.spread.briefing.threats import Threat
from scarline.spread.fire_map import FireMap
from scarline.spread.situation import ActiveFire

if TYPE_CHECKING:
    import xarray


@dataclass(frozen=True)
class Fire:
    id: str
    latitude: float
    longitude: float
    expected_ha: float
    """The expected footprint of the coming detections, not burned area: one detection covers 44 ha."""
    new_ground_ha: float
    """The part of `expected_ha` with no detection within 375 m in the 30 days before, and no known scar."""
    detections_24h: int
    growth_24h_ha: float | None
    """The footprint that the last 24 hours added. None if the input goes back no further."""
    last_seen: pd.Timestamp
    next_overpass: Overpass | None
    place: Place
    heading: Heading
    threats: list[Threat]
    """The assets at 1% or more or within 3 km, the highest first."""
    lineage: Lineage | None
    """How it follows from the fires of the previous forecast, if one was given."""
    meaning: str = field(repr=False)
    active: ActiveFire = field(repr=False, compare=False)
    map: FireMap = field(repr=False, compare=False)

    @property
    def raster(self) -> str:
        """Where `Outlook.save` puts the map, inside its folder."""
        return f"fires/{self.id}.tif"

    @property
    def sheet(self) -> str:
        """Where `Outlook.save` puts the page to print."""
        return f"sheets/{self.id}.html"

    @cached_property
    def probability(self) -> "xarray.DataArray":
        """From 0 to 1, on a grid in metres."""
        return self._georeferenced(self.map.probability, "probability").assign_attrs(
            long_name=self.meaning, units="1"
        )

    @cached_property
    def new_ground(self) -> "xarray.DataArray":
        """True where no detection lay within 375 m in the 30 days before, and no known scar does."""
        return self._georeferenced(~self.map.burned, "new_ground")

    def _georeferenced(self, values: np.ndarray, name: str) -> "xarray.DataArray":
        import xarray
        from rioxarray.rioxarray import affine_to_coords

        centres = affine_to_coords(self.map.transform, width=values.shape[1], height=values.shape[0])
        array = xarray.DataArray(values, centres, ("y", "x"), name)
        return array.rio.write_crs(self.active.wkt, inplace=True).rio.write_transform(
            self.map.transform, inplace=True
        )

    def local(self, time: pd.Timestamp) -> datetime:
        """A time by the clocks of the nearest named place."""
        return time.to_pydatetime().astimezone(ZoneInfo(self.place.time_zone))

    def summary(self) -> dict[str, Any]:
        coming = self.next_overpass
        return {
            "id": self.id,
            "latitude": self.latitude,
            "longitude": self.longitude,
            "expected_ha": round(self.expected_ha, 1),
            "new_ground_ha": round(self.new_ground_ha, 1),
            "peak_probability": round(float(self.map.probability[self.map.lead_m >= 0].max()), 3),
            "detections_24h": self.detections_24h,
            "growth_24h_ha": self.growth_24h_ha and round(self.growth_24h_ha, 1),
            "heading": vars(self.heading) | {"direction": self.heading.direction},
            "place": dict(vars(self.place)),
            "last_seen": iso(self.last_seen),
            "last_seen_local": self.local(self.last_seen).isoformat(),
            "next_overpass": coming and iso(coming.time),
            "next_overpass_local": coming and self.local(coming.time).isoformat(),
            "next_satellite": coming and coming.satellite,
            "threats": [asdict(threat) for threat in self.threats],
            "lineage": self.lineage and vars(self.lineage) | {"merged_from": list(self.lineage.merged_from)},
            "layers": list(self.map.layers),
            "raster": self.raster,
            "sheet": self.sheet,
        }


def iso(time: pd.Timestamp) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"
