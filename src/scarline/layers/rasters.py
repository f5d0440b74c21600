"""Read a raster, or a folder of tiles, onto a grid."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.layers.bands import Band, open_bands, open_layer
from scarline.layers.grid import (
    Bounds,
    check_area,
    describe_extent,
    extent,
    joint_extent,
    metric_grid,
    no_overlap,
    on_grid,
)
from scarline.layers.notices import Notify, warn
from scarline.layers.paths import SomePath
from scarline.layers.resampling import Kind, resample
from scarline.locations import location
from scarline.longitudes import near_longitude
from scarline.progress import Progress, silent

USUAL_FILLS = (-32768, -32767, -9999, -99999, -999999, -999, -2147483648)


def raster_grid(
    path: SomePath | GeoBox, *, area: Bounds | None = None, cell_size: float | None = None
) -> GeoBox:
    """A metric grid over a raster, or over the `area` (in degrees) of it: its own, where that is metric."""
    footprints = footprints_of(path)
    if area:
        area = check_area(area)
        near = [footprint for footprint in footprints if _meet(extent(footprint), area)]
        if not near:
            name = path if isinstance(path, GeoBox) else location(path)
            raise InputError(
                f"{name} does not overlap the area: it covers "
                f"{describe_extent(joint_extent(footprints))}, and "
                f"the area is {describe_extent(area)}. Give the area as west, south, east, north."
            )
        footprints = near
    return metric_grid(footprints, area=area, cell_size=cell_size)


def footprints_of(path: SomePath | GeoBox) -> list[GeoBox]:
    return [path] if isinstance(path, GeoBox) else [bands[0].grid for bands in open_bands(path)]


def read_raster(
    path: SomePath,
    grid: GeoBox,
    kind: Kind = "continuous",
    *,
    notify: Notify = warn,
    progress: Progress = silent,
) -> xr.DataArray:
    """Read a file, `FILE#BAND` or a folder of tiles onto `grid`, with the file's scale and offset applied."""
    bands = open_layer(path)
    values = read_bands(location(path), bands, grid, kind, partial(physical_values, notify=notify), progress)
    return on_grid(values, grid, units=bands[0].units or "")


def read_bands(
    name: object,
    bands: Sequence[Band],
    grid: GeoBox,
    kind: Kind,
    decode: Callable[[Band, NDArray], NDArray],
    progress: Progress = silent,
) -> NDArray:
    """Resample the tiles of one layer, which must give some value on the grid."""
    values = resample(
        [band.tile(decode) for band in bands], grid, kind, progress, f"Reading {bands[0].path.name}"
    )
    require_values(name, values, [band.grid for band in bands], grid)
    return values


def require_values(name: object, values: NDArray, footprints: Sequence[GeoBox], grid: GeoBox) -> None:
    if np.isnan(values).all():
        bounds = joint_extent(footprints)
        finding = "has no values in" if _meet(bounds, extent(grid)) else "does not overlap"
        raise no_overlap(name, bounds, grid, finding)


def physical_values(band: Band, stored: NDArray, notify: Notify, fills: Sequence[float] = ()) -> NDArray:
    """Apply the band's scale and offset, after masking fill values that the file does not declare."""
    if band.dtype.kind in "iu" and band.dtype.itemsize > 1:
        fills = [*fills, np.iinfo(band.dtype).max]
    is_fill = np.isin(stored, np.array([*USUAL_FILLS, *fills], np.float32)) | (np.abs(stored) >= 1e19)
    if is_fill.any():
        notify(
            f"{band.path.name} holds {stored[is_fill][0]:g} without declaring it as nodata. "
            "Those cells were treated as missing."
        )
        stored[is_fill] = np.nan
    if (band.scale, band.offset) != (1, 0):
        stored = stored * np.float32(band.scale) + np.float32(band.offset)
    return stored


def _meet(one: Bounds, other: Bounds) -> bool:
    apart = abs(near_longitude((one[0] + one[2] - other[0] - other[2]) / 2, 0))
    return apart < (one[2] - one[0] + other[2] - other[0]) / 2 and one[1] < other[3] and other[1] < one[3]
