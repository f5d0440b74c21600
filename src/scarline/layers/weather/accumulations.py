"""What stretch of time each of ECMWF's amounts covers. ERA5 and ERA5-Land differ, under the same names."""

import numpy as np
from numpy.typing import NDArray

from scarline.layers.weather.series import DAY, Series, per_day

ONE_WAY = {"tp", "ro", "sro", "ssro", "sf", "cp", "lsp", "ssrd", "strd", "ssr"}
ACCUMULATED = ONE_WAY | {"e", "pev", "str", "sshf", "slhf"}
ERA5_LAND_DEGREES = 0.1


def runs_from_midnight(name: str, times: NDArray, values: NDArray, cell_degrees: float) -> bool:
    """Whether amounts add up through each UTC day, as ERA5-Land's do. The files do not say.

    A sum that falls within a day is no running sum. Otherwise the cell size tells, or for a regridded file,
    a record long enough that chance cannot explain it.
    """
    is_land = bool(np.isclose(cell_degrees, ERA5_LAND_DEGREES, atol=0.002))
    if name not in ONE_WAY or not np.isfinite(values).any():
        return is_land
    changes = np.diff(values, axis=0)[np.diff(_midnight_before(times)) == 0]
    noise = 0.002 * np.nanmax(np.abs(values))  # packing into 16 bits makes a steady sum waver
    if (changes < -noise).any():
        return False
    return is_land or (changes > noise).any(axis=1).sum() >= 8


def from_running_sums(times: NDArray, sums: NDArray, name: str) -> Series:
    """Difference sums that start at 00 UTC. The value at 00:00 is the whole of the day before."""
    midnight = _midnight_before(times)
    continues = np.diff(midnight, prepend=-np.inf) == 0
    start = np.where(continues, np.roll(times, 1), midnight)
    amounts = sums - np.where(continues[:, None], np.roll(sums, 1, axis=0), 0)
    return Series(start, times, per_day(amounts.clip(min=0) if name in ONE_WAY else amounts, times - start))


def _midnight_before(times: NDArray) -> NDArray:
    return (np.ceil(times / DAY) - 1) * DAY
