"""When each satellite looks at a place, worked out from the detections alone.

The orbits are sun-synchronous, so one detection fixes a satellite's position along its orbit, and with it
the times of its other passes and how obliquely they see each place.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from scarline.detections.sphere import EARTH_RADIUS_M

HOUR = pd.Timedelta(hours=1)
SAME_PASS_H = 0.4
# A satellite is taken to be out of service once it has been silent this long while others reported this much.
SILENT_H, SILENT_BESIDE_ROWS = 48, 300


@dataclass(frozen=True)
class Orbit:
    period_h: float
    inclination_deg: float
    node_solar_hour: float
    """Local solar time at which the satellite crosses the equator northward."""
    half_swath_m: float
    drifts: bool = False

    def locate(self, latitude: np.ndarray, solar_hour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the share of an orbit from the node, and the distance from the track in half swaths."""
        north, tilt = np.radians(latitude), np.radians(self.inclination_deg)
        turn = np.radians(15 * (solar_hour - self.node_solar_hour))
        x, y, z = np.cos(north) * np.cos(turn), np.cos(north) * np.sin(turn), np.sin(north)
        along = np.arctan2(y * np.cos(tilt) + z * np.sin(tilt), x) / (2 * np.pi)
        across = np.arcsin(np.clip(z * np.cos(tilt) - y * np.sin(tilt), -1, 1))
        return along, abs(across) * EARTH_RADIUS_M / self.half_swath_m


_JPSS = Orbit(16 * 24 / 227, 98.7, 13 + 25 / 60, 1_530_000)
_AQUA = Orbit(16 * 24 / 233, 98.2, 14.5, 1_165_000, drifts=True)
ORBITS = {
    **dict.fromkeys(["S-NPP", "NOAA-20", "NOAA-21", "VIIRS"], _JPSS),
    **dict.fromkeys(["Aqua", "MODIS"], _AQUA),
    "Terra": replace(_AQUA, node_solar_hour=21.5),
}


@dataclass(frozen=True)
class Looks:
    """Passes over a list of places, one entry for each place and pass."""

    place: np.ndarray
    hours: np.ndarray
    """After the issue time, so negative in the past."""
    obliqueness: np.ndarray
    """0 straight below the satellite, 1 at the edge of its swath."""
    satellite: np.ndarray


def solar_hour(
    time: pd.Timestamp, longitude: np.ndarray, hours_later: np.ndarray | float = 0.0
) -> np.ndarray:
    return ((time - time.floor("D")) / HOUR + hours_later + longitude / 15) % 24


def is_night(hour: np.ndarray) -> np.ndarray:
    return (hour < 6.5) | (hour >= 18.5)


def reporting_satellites(reports: pd.DataFrame, as_of: pd.Timestamp) -> list[str]:
    """The satellites in a record that can be expected to report again."""
    recent = reports["satellite"][reports["time"] > as_of - SILENT_H * HOUR]
    return sorted((recent if len(recent) >= SILENT_BESIDE_ROWS else reports["satellite"]).unique())


def predict_looks(
    reports: pd.DataFrame,
    as_of: pd.Timestamp,
    latitude: np.ndarray,
    longitude: np.ndarray,
    hours: tuple[int, int],
) -> Looks:
    """List the passes over each place within `hours` of `as_of`. `reports` is sorted by time."""
    satellites = reporting_satellites(reports, as_of)
    parts = []
    for satellite in [name for name in satellites if name in ORBITS] or satellites[:1]:
        seen = reports[reports["satellite"] == satellite].tail(500)
        seen_h = ((seen["time"] - as_of) / HOUR).to_numpy()
        seen_at = seen["latitude"].to_numpy(), solar_hour(as_of, seen["longitude"].to_numpy(), seen_h)
        orbit = _fit_node(ORBITS.get(satellite, _JPSS), *seen_at)
        node_h = seen_h[-1] - orbit.locate(*seen_at)[0][-1] * orbit.period_h

        steps = np.arange(hours[0] - 1, hours[1] + 1, orbit.period_h / 4)
        along, _ = orbit.locate(latitude[:, None], solar_hour(as_of, longitude[:, None], steps))
        ahead = ((steps - node_h) / orbit.period_h - along + 0.5) % 1 - 0.5  # the satellite's lead, in orbits
        place, step = np.nonzero((ahead[:, :-1] < 0) & (ahead[:, 1:] >= 0) & (np.diff(ahead) < 0.5))
        share = ahead[place, step] / (ahead[place, step] - ahead[place, step + 1])
        when = steps[step] + share * orbit.period_h / 4
        oblique = orbit.locate(latitude[place], solar_hour(as_of, longitude[place], when))[1]
        keep = (oblique < 1) & (when > hours[0]) & (when <= hours[1])
        parts.append((place[keep], when[keep], oblique[keep], np.full(keep.sum(), satellite, object)))
    return Looks(*map(np.concatenate, zip(*parts, strict=True)))


def reported(looks: Looks, reports: pd.DataFrame, as_of: pd.Timestamp) -> np.ndarray:
    """Mark the looks from whose pass `reports` has any detection at all, anywhere."""
    result = np.zeros(len(looks.place), bool)
    hours = ((reports["time"] - as_of) / HOUR).to_numpy()
    for satellite in set(looks.satellite):
        times, own = hours[reports["satellite"] == satellite], looks.satellite == satellite
        first, last = (
            np.searchsorted(times, looks.hours[own] + side) for side in (-SAME_PASS_H, SAME_PASS_H)
        )
        result[own] = last > first
    return result


def share_off_track(reports: pd.DataFrame) -> float:
    """The share of VIIRS detections that lie where no VIIRS satellite can have been looking at the time."""
    rows = reports[reports["satellite"].isin([name for name, orbit in ORBITS.items() if orbit is _JPSS])]
    if rows.empty:
        return 0.0
    start = rows["time"].min()
    hour = solar_hour(start, rows["longitude"].to_numpy(), ((rows["time"] - start) / HOUR).to_numpy())
    return float(np.mean(_JPSS.locate(rows["latitude"].to_numpy(), hour)[1] > 1.2))


def _fit_node(orbit: Orbit, latitude: np.ndarray, hour: np.ndarray) -> Orbit:
    """Terra and Aqua no longer hold their crossing times, so find the one that centres the detections."""
    if not orbit.drifts:
        return orbit
    shifts = np.linspace(-3, 3, 37)
    across = orbit.locate(latitude, hour - shifts[:, None])[1]
    return replace(orbit, node_solar_hour=orbit.node_solar_hour + shifts[(across**4).mean(axis=1).argmin()])
