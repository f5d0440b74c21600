"""Read a dNBR that was made elsewhere."""

import numpy as np
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.burns.change import ReadyDnbr, strips, thinning
from scarline.burns.compositing import STRIP_ROWS
from scarline.errors import InputError
from scarline.layers.bands import Band
from scarline.layers.notices import Notify
from scarline.layers.rasters import USUAL_FILLS, require_values
from scarline.layers.resampling import Tile, resample
from scarline.progress import Progress
from scarline.threads import map_in_threads

WIDEST = 2.0  # NBR runs from -1 to 1
HIGHEST_BURN = 1.35  # Key and Benson take more for an anomaly


def read_dnbr(
    tiles: list[Band], grid: GeoBox, scale: float | None, notify: Notify, progress: Progress
) -> ReadyDnbr:
    """Unless the file or `scale` says otherwise, values too large for dNBR are taken to be 1000 times it."""
    first = tiles[0]
    values = np.empty(grid.shape.yx, np.float32)

    def read(rows: slice) -> None:
        values[rows] = resample(
            [Tile(tile.grid, tile.read).map(_drop_fills) for tile in tiles], grid[rows, :]
        )

    map_in_threads(read, list(strips(values.shape, STRIP_ROWS)), progress, "Reading dNBR")
    require_values(first.path, values, [tile.grid for tile in tiles], grid)
    sample = values[thinning(values.shape)]
    sample = sample[~np.isnan(sample)] if np.isfinite(sample).any() else values[~np.isnan(values)]
    if first.scale != 1:
        scale = first.scale
    elif scale is None:
        scale = _guess_scale(first, sample)
        if scale != 1:
            notify(f"{first.path.name} was read as dNBR times 1000.")
    if np.quantile(np.abs(sample * scale + first.offset), 0.98) > WIDEST:
        raise InputError(
            f"{first.path} is not dNBR with a scale of {scale:g}: it runs from {sample.min():g} to "
            f"{sample.max():g}. Give the right --scale, such as 0.0001 for dNBR times 10,000."
        )
    for rows in strips(values.shape):
        dnbr = values[rows] * np.float32(scale) + np.float32(first.offset)
        values[rows] = np.where(np.abs(dnbr) > WIDEST, np.nan, dnbr)
    return ReadyDnbr(values)


def _drop_fills(stored: NDArray) -> NDArray:
    np.copyto(stored, np.nan, where=np.isin(stored, (*USUAL_FILLS, 32767, 9999)) | (np.abs(stored) > 1e9))
    return stored


def _guess_scale(band: Band, sample: NDArray) -> float:
    is_whole = (sample == sample.round()).all()
    if band.dtype.itemsize == 1 or "MCD64" in band.label or (is_whole and 1 < sample.max() < 20):
        raise InputError(
            f"{band.path} holds classes, days or bytes, not dNBR. Give the continuous dNBR, or its --scale, "
            "or use --burn-dates for MCD64A1."
        )
    # A rare wild value must not rescale the map, and a lone scar on a flat background must.
    changed = np.abs(sample[sample != 0])
    scale = 0.001 if len(changed) and np.quantile(changed, 0.9) > WIDEST else 1
    if np.quantile(sample, 0.9) * scale > HIGHEST_BURN:
        raise InputError(
            f"{band.path} is not dNBR at a usual scale: it runs from {sample.min():g} to {sample.max():g}, "
            "with too many high values for a fire. Check that it is not RdNBR or heights, or give its "
            "--scale, such as 0.0001 for dNBR times 10,000."
        )
    return scale
