"""Write a whole scene's cloud-optimised GeoTIFF from strips, in little time and memory."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
import rasterio.shutil
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError
from rasterio.windows import Window

from scarline.burns.change import strips
from scarline.layers.grid import crs_of

LARGE_CELLS = 10_000_000


class Raster(NamedTuple):
    """A map that is computed when it is read."""

    read: Callable[[slice], NDArray]
    """The values in some rows."""
    description: str
    units: str = "1"
    nodata: float = np.nan
    tags: Mapping[str, str] = {}
    colours: Mapping[int, tuple[int, ...]] | None = None


def write_geotiff(path: Path, raster: Raster, grid: GeoBox) -> None:
    height, width = grid.shape.yx
    dtype = raster.read(slice(0, 1)).dtype
    # Deflate opens everywhere, but takes four times as long on floats as Zstandard (GDAL 2.3 and later).
    compress = "zstd" if dtype.kind == "f" and height * width > LARGE_CELLS else "deflate"
    layout = {"width": width, "height": height, "transform": grid.affine, "crs": crs_of(grid).wkt}
    with (
        rasterio.Env(COG_TMP_COMPRESSION="NONE"),
        rasterio.open(path.stem, "w+", driver="MEM", count=1, dtype=dtype, **layout) as memory,
    ):
        memory.nodata, memory.units, memory.descriptions = raster.nodata, [raster.units], [raster.description]
        memory.update_tags(units=raster.units, **raster.tags)
        if raster.colours:
            memory.write_colormap(1, raster.colours)
        for rows in strips(grid.shape.yx):
            memory.write(raster.read(rows)[None], window=Window.from_slices(rows, (0, width)))
        try:
            rasterio.shutil.copy(memory, path, driver="COG", compress=compress, level=1, resampling="nearest")
            # GDAL can let a full disk pass in silence. The last cell is the last thing written.
            with rasterio.open(path) as written:
                written.block_size(1, (height - 1) // 512, (width - 1) // 512)
                written.read(window=Window(width - 1, height - 1, 1, 1))
        except (RasterioError, CPLE_BaseError) as error:
            raise OSError(f"{path.name} could not be completed") from error
