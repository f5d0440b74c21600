"""What every fetch returns."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class Fetched:
    paths: list[Path]
    """Ordinary files in the cache, which scarline's readers open."""
    credit: str
    credit_url: str
    notices: list[str] = field(default_factory=list)
    stalls: list[str] = field(default_factory=list)
    """Those of the notices that say that a feed has stalled."""
    hindcast: bool = False
    """For weather: it is as it turned out, and no forecast."""
    feed_until: pd.Timestamp | None = None
    """For detections: the live feed's latest observation anywhere. None if it was empty, or not used."""
    record_from: pd.Timestamp | None = None
    """For detections: since when the box has been watched, whether or not anything burned."""

    @property
    def credited(self) -> dict[str, str]:
        """The credit, as summaries and pages hold it."""
        return {"text": self.credit, "url": self.credit_url}
