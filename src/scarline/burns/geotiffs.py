"""A result's maps, computed one at a time so that a whole scene fits in memory."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.crs import CRS

from scarline.layers.grid import crs_of
from scarline.report.rasters import write_raster


class Raster(NamedTuple):
    """A map that is computed when it is read."""

    values: Callable[[], NDArray]
    description: str
    units: str = "1"
    nodata: float = np.nan
    tags: Mapping[str, str] = {}
    colours: Mapping[int, tuple[int, ...]] | None = None


def write_geotiff(path: Path, raster: Raster, grid: GeoBox) -> None:
    described = {name: value for name, value in raster._asdict().items() if name != "values"}
    write_raster(
        path, raster.values(), transform=grid.affine, crs=CRS.from_wkt(crs_of(grid).wkt), **described
    )
