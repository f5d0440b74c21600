"""The five factors that come from the DEM."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import xarray as xr
from odc.geo.geobox import GeoBox

from scarline.layers import on_grid, slope_and_aspect
from scarline.layers.grid import cell_size_of, crs_of, lattice
from scarline.layers.wetness import wetness_index
from scarline.layers.wind_effect import wind_effect
from scarline.progress import Progress

SURROUNDINGS_M = 10_000
MAX_SURROUNDING_CELLS = 500


def with_surroundings(grid: GeoBox, footprints: Sequence[GeoBox]) -> tuple[GeoBox, tuple[slice, slice]]:
    """Widen the grid into the DEM around it, where water and wind come from. The slices undo that."""
    outlines = [lattice(footprint, crs_of(grid)) for footprint in footprints]
    columns, rows = ~grid.affine @ tuple(np.concatenate(outlines, axis=1))
    most = min(math.ceil(SURROUNDINGS_M / cell_size_of(grid)), MAX_SURROUNDING_CELLS)
    beyond = [-rows.min(initial=0), rows.max(initial=0) - grid.height]
    beyond += [-columns.min(initial=0), columns.max(initial=0) - grid.width]
    above, below, left, right = np.clip(np.round(beyond), 0, most).astype(int).tolist()
    shape = above + grid.height + below, left + grid.width + right
    wider = GeoBox(shape, grid.translate_pix(-left, -above).affine, grid.crs)
    return wider, np.s_[above : above + grid.height, left : left + grid.width]


def terrain_factors(
    altitude: xr.DataArray,
    grid: GeoBox,
    crop: tuple[slice, slice],
    wind_from: float | None,
    progress: Progress,
) -> dict[str, xr.DataArray]:
    def quick_ones() -> dict[str, xr.DataArray]:
        slope, aspect = slope_and_aspect(altitude)
        wind = {} if wind_from is None else {"wind_effect": wind_effect(altitude, wind_from)}
        return {"altitude": altitude, "slope": slope, "aspect": aspect, **wind}

    # Filling sinks is one long sequence, so the rest is done beside it.
    with ThreadPoolExecutor(1) as pool:
        beside = pool.submit(quick_ones)
        layers = {"twi": wetness_index(altitude, progress=progress), **beside.result()}
    return {name: on_grid(layer.values[crop], grid, units=layer.units) for name, layer in layers.items()}
