"""Read heights, in metres, with every kind of gap left missing."""

from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.layers.bands import Band, open_layer
from scarline.layers.grid import crs_of, on_grid
from scarline.layers.notices import Notify, warn
from scarline.layers.paths import SomePath
from scarline.layers.rasters import physical_values, read_bands
from scarline.layers.units import find_unit, given_unit
from scarline.locations import location
from scarline.progress import Progress, silent

USUAL_NAMES = {"elevation", "altitude", "height", "dem", "elev"}
HEIGHT_FILLS = (9999, 32767, 65535, 99999)
DEEPEST_M, HIGHEST_M = -11_100, 8_900
LOWEST_CLIFF_M = 50
ASK = "Give it with --units altitude=m or --units altitude=ft."


def read_dem(
    path: SomePath,
    grid: GeoBox,
    *,
    unit: str | None = None,
    nearest: bool = False,
    notify: Notify = warn,
    progress: Progress = silent,
) -> xr.DataArray:
    """Read a DEM onto `grid`, in metres. `unit` overrides what the file says of its heights."""
    bands = open_layer(path, USUAL_NAMES)
    decode = partial(_metres, unit=unit, notify=notify)
    heights = read_bands(location(path), bands, grid, "nearest" if nearest else "heights", decode, progress)
    return on_grid(heights, grid, units="m")


def _metres(band: Band, stored: NDArray, unit: str | None, notify: Notify) -> NDArray:
    heights = physical_values(band, stored, notify, HEIGHT_FILLS)
    heights *= np.float32(given_unit("altitude", unit, "height").scale if unit else _metres_per_unit(band))
    highest = np.fmax.reduce(heights, axis=None)
    if highest > HIGHEST_M:
        raise InputError(
            f"{band.path} reaches {highest:,.0f} m, higher than any mountain. If that is a fill value, "
            "declare it "
            f"as nodata. Otherwise the unit is wrong. {ASK}"
        )
    if (too_deep := heights < DEEPEST_M).any():
        notify(f"{band.path.name} has heights below any sea floor. Those cells were treated as missing.")
        heights[too_deep] = np.nan
    if (zero := heights == 0).any() and (padding := _padding(zero, heights)).any():
        notify(f"{band.path.name} is filled with 0 beside high ground. Those cells were treated as missing.")
        heights[padding] = np.nan
    return heights


def _metres_per_unit(band: Band) -> float:
    if band.units and band.units.lower() not in ("unknown", "unspecified", "none"):
        if unit := find_unit(band.units, "height"):
            return unit.scale
        raise InputError(
            f"{band.path} is in {band.units!r}, which is not a unit of height. Is it a DEM? {ASK}"
        )
    crs = crs_of(band.grid)
    axes = crs.proj.axis_info
    if len(axes) == 3:
        return axes[2].unit_conversion_factor
    if crs.projected and axes[0].unit_conversion_factor != 1:
        raise InputError(
            f"{band.path} has coordinates in {axes[0].unit_name} and does not state the unit of its "
            f"heights. {ASK}"
        )
    return 1


def _padding(zero: NDArray, heights: NDArray) -> NDArray:
    """Tell padding from sea: land comes down to the sea, while padding cuts it off at full height."""
    from scipy import ndimage

    patches, count = ndimage.label(zero)
    beside = ndimage.maximum_filter(patches, 3)
    shore = (beside > 0) & ~zero & ~np.isnan(heights)
    cliffs = np.bincount(beside[shore], heights[shore] > LOWEST_CLIFF_M, count + 1)
    lengths = np.bincount(beside[shore], minlength=count + 1)
    return ((lengths >= 8) & (cliffs > 0.9 * lengths))[patches]  # a shorter shore may be one steep cove
