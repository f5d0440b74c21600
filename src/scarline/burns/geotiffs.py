"""Write a whole scene's cloud-optimised GeoTIFF in little time and memory."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
import rasterio.shutil
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.dtypes import dtype_rev, typename_fwd
from rasterio.errors import RasterioError
from rasterio.windows import Window

from scarline.layers.grid import crs_of

LARGE_CELLS = 10_000_000


class Raster(NamedTuple):
    """A map that is computed when it is read."""

    values: Callable[[], NDArray]
    description: str
    units: str = "1"
    nodata: float = np.nan
    tags: Mapping[str, str] = {}
    colours: Mapping[int, tuple[int, ...]] | None = None


def write_geotiff(path: Path, raster: Raster, grid: GeoBox) -> None:
    values = np.ascontiguousarray(raster.values())
    height, width = values.shape
    is_large = values.size > LARGE_CELLS
    # Deflate opens everywhere, but takes four times as long on floats as Zstandard (GDAL 2.3 and later).
    compress = "zstd" if is_large and values.dtype.kind == "f" else "deflate"
    layout = {
        "DATAPOINTER": values.ctypes.data,
        "PIXELS": width,
        "LINES": height,
        "DATATYPE": typename_fwd[dtype_rev[values.dtype.name]],
        "GEOTRANSFORM": "/".join(map(str, grid.affine.to_gdal())),
    }
    # GDAL reads the array where it lies. A dataset of its own would be a second copy.
    with (
        rasterio.Env(GDAL_MEM_ENABLE_OPEN="YES"),
        rasterio.open("MEM:::" + ",".join(f"{key}={value}" for key, value in layout.items()), "r+") as memory,
    ):
        memory.crs, memory.nodata = CRS.from_wkt(crs_of(grid).wkt), raster.nodata
        memory.units, memory.descriptions = [raster.units], [raster.description]
        memory.update_tags(units=raster.units, **raster.tags)
        if raster.colours:
            memory.write_colormap(1, raster.colours)
        if is_large:  # the usual first overview, at half size, would add a quarter to the time and the file
            memory.build_overviews([4**power for power in (1, 2, 3) if max(height, width) >= 4**power * 64])
        try:
            rasterio.shutil.copy(memory, path, driver="COG", compress=compress, level=1, resampling="nearest")
            # GDAL can let a full disk pass in silence. The last cell is the last thing written.
            with rasterio.open(path) as written:
                written.block_size(1, (height - 1) // 512, (width - 1) // 512)
                written.read(window=Window(width - 1, height - 1, 1, 1))
        except (RasterioError, CPLE_BaseError) as error:
            raise OSError(f"{path.name} could not be completed") from error
