"""Write cloud-optimised GeoTIFFs."""

from pathlib import Path

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.io import MemoryFile


def write_raster(
    path: Path,
    values: NDArray,
    *,
    transform: Affine,
    crs: CRS,
    units: str,
    description: str,
    nodata: float = np.nan,
    tags: dict[str, str] | None = None,
    is_bearing: bool = False,
) -> None:
    """Write one band. The overviews of bearings, and of integers, which are classes, are not averaged."""
    height, width = values.shape
    # Built in memory because GDAL can let a full disk pass in silence, and Python does not.
    with MemoryFile() as memory:
        with memory.open(
            driver="COG",
            height=height,
            width=width,
            count=1,
            dtype=values.dtype,
            transform=transform,
            crs=crs,
            nodata=nodata,
            blocksize=128 if max(height, width) <= 128 else 512,  # a mostly empty block is slow to compress
            compress="deflate",
            level=1,
            predictor="yes",
            overview_resampling="nearest"
            if is_bearing
            else "average"
            if values.dtype.kind == "f"
            else "mode",
        ) as raster:
            raster.write(values, 1)
            raster.units = (units,)
            raster.descriptions = (description,)
            raster.update_tags(units=units, **(tags or {}))
        path.write_bytes(memory.getbuffer())
