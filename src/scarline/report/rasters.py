"""Write cloud-optimised GeoTIFFs, small or of a whole scene, in little time and memory."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from affine import Affine
from numpy.typing import NDArray
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.dtypes import dtype_rev, typename_fwd
from rasterio.errors import RasterioError
from rasterio.io import DatasetWriter, MemoryFile
from rasterio.windows import Window

LARGE_CELLS = 10_000_000


def write_raster(
    path: Path,
    values: NDArray,
    *,
    transform: Affine,
    crs: CRS,
    units: str,
    description: str,
    nodata: float = np.nan,
    tags: Mapping[str, str] | None = None,
    colours: Mapping[int, tuple[int, ...]] | None = None,
) -> None:
    """Write one band. Overviews pick cells and never average, which classes and bearings would not bear."""
    values = np.ascontiguousarray(values)
    layout = {
        "DATAPOINTER": values.ctypes.data,
        "PIXELS": values.shape[1],
        "LINES": values.shape[0],
        "DATATYPE": typename_fwd[dtype_rev[values.dtype.name]],
        "GEOTRANSFORM": "/".join(map(str, transform.to_gdal())),
    }
    # GDAL reads the array where it lies. A dataset of its own would be a second copy.
    with (
        rasterio.Env(GDAL_MEM_ENABLE_OPEN="YES"),
        rasterio.open("MEM:::" + ",".join(f"{key}={value}" for key, value in layout.items()), "r+") as raster,
    ):
        raster.crs, raster.nodata = crs, nodata
        raster.units, raster.descriptions = [units], [description]
        raster.update_tags(units=units, **(tags or {}))
        if colours:
            raster.write_colormap(1, colours)
        (_save_large if values.size > LARGE_CELLS else _save_small)(raster, path)


def _copy(raster: DatasetWriter, target: Path | str, compress: str, block: int = 512) -> None:
    rasterio.shutil.copy(
        raster, target, "COG", compress=compress, level=1, blocksize=block, resampling="nearest"
    )


def _save_small(raster: DatasetWriter, path: Path) -> None:
    # Through memory, because GDAL can let a full disk pass in silence, and Python does not.
    with MemoryFile() as memory:
        _copy(raster, memory.name, "deflate", 128 if max(raster.shape) <= 128 else 512)
        path.write_bytes(memory.getbuffer())


def _save_large(raster: DatasetWriter, path: Path) -> None:
    height, width = raster.shape
    # The usual first overview, at half size, would add a quarter to the time and the file.
    raster.build_overviews([4**power for power in (1, 2, 3) if max(height, width) >= 4**power * 64])
    try:
        # Deflate opens everywhere, but takes four times as long on floats as Zstandard (GDAL 2.3 and later).
        _copy(raster, path, "zstd" if np.dtype(raster.dtypes[0]).kind == "f" else "deflate")
        with rasterio.open(path) as written:  # the last cell is the last thing that a full disk would lose
            written.block_size(1, (height - 1) // 512, (width - 1) // 512)
            written.read(window=Window(width - 1, height - 1, 1, 1))
    except (RasterioError, CPLE_BaseError) as error:
        raise OSError(f"{path.name} could not be completed") from error
