"""Cut the part that a box needs out of a catalogue's raster, and keep it as a GeoTIFF on its own cells."""

import math
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.errors import RasterioError
from rasterio.io import MemoryFile
from rasterio.warp import transform_bounds
from rasterio.windows import Window

from scarline.boxes import KM_PER_DEGREE, Box
from scarline.errors import InputError
from scarline.sources import service
from scarline.sources.cache import cached
from scarline.sources.service import ServiceError, with_retries
from scarline.sources.stac import Catalog, Item

MARGIN_CELLS = 4
MAX_CLIP_CELLS = 400_000_000


class Layer(NamedTuple):
    """An asset, and what its file may fail to say of itself."""

    asset: str
    credit: str
    nodata: float | None = None
    units: str = ""
    scale: float = 1
    offset: float = 0
    tags: Mapping[str, str] = {}


class _Outside(Exception):
    """An item's outline reaches the box, and its raster does not."""


def clip(catalog: Catalog, item: Item, layer: Layer, box: Box, name: str, cell_m: float = 0) -> Path | None:
    """With `cell_m`, the coarsest overview whose cells are no larger is read in place of the raster."""

    def write(path: Path) -> None:
        attempts = count()
        values, transform, crs, nodata = with_retries(
            lambda: _read(catalog, item, layer.asset, box, cell_m, renew=next(attempts) > 0)
        )
        height, width = values.shape
        layout = {"height": height, "width": width, "dtype": values.dtype, "crs": crs, "transform": transform}
        layout["nodata"] = layer.nodata if nodata is None else nodata
        with MemoryFile() as memory:  # GDAL can let a full disk pass in silence, and Python does not
            with memory.open(
                driver="GTiff", count=1, tiled=True, compress="deflate", zlevel=1, **layout
            ) as raster:
                raster.write(values, 1)
                raster.units = [layer.units]
                raster.scales, raster.offsets = [layer.scale], [layer.offset]
                raster.update_tags(TIFFTAG_COPYRIGHT=layer.credit, stac_item=item["id"], **layer.tags)
            path.write_bytes(memory.getbuffer())

    identity = [catalog.service.url("/"), item.get("collection"), item["id"], layer, box, cell_m]
    try:
        return cached(re.sub(r"[^\w.-]", "_", name).lstrip(".") + ".tif", identity, write)
    except _Outside:
        return None


def _read(
    catalog: Catalog, item: Item, asset: str, box: Box, cell_m: float, renew: bool
) -> tuple[NDArray, Affine, CRS, float | None]:
    try:
        url = f"/vsicurl/{catalog.link(item, asset, renew)}"
    except ServiceError as error:
        error.retry_after_s = None  # it has had its retries
        raise
    try:
        with rasterio.Env(**_gdal_options()), rasterio.open(url, driver="GTiff") as raster:
            if not (level := _overviews_within(raster, cell_m)):
                return _cut(raster, box)
            with rasterio.open(url, driver="GTiff", overview_level=level - 1) as overview:
                return _cut(overview, box)
    except (RasterioError, CPLE_BaseError) as error:
        status = re.search(r"HTTP response code: (\d+)", str(error))  # the rest would show the signature
    raise ServiceError(
        f"{catalog.service.title} did not deliver the {asset} of {item['id']} "
        f"({f'HTTP {status[1]}' if status else 'no answer, or a broken one'}). Try again later.",
        retry_after_s=None if status and status[1] == "404" else 0,
    )


def _gdal_options() -> dict[str, object]:
    return {
        "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
        "GDAL_HTTP_CONNECTTIMEOUT": service.CONNECT_TIMEOUT_S,
        "GDAL_HTTP_LOW_SPEED_TIME": service.READ_TIMEOUT_S,
        "GDAL_HTTP_LOW_SPEED_LIMIT": 100,
        "GDAL_HTTP_TIMEOUT": 900,
        "GDAL_HTTP_USERAGENT": service.USER_AGENT,
        "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
        "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/",  # or GDAL would remember a failure, and not ask again
    }


def _overviews_within(raster: rasterio.DatasetReader, cell_m: float) -> int:
    own_m = raster.res[1] * (1000 * KM_PER_DEGREE if raster.crs and raster.crs.is_geographic else 1)
    return sum(own_m * factor <= cell_m for factor in raster.overviews(1))


def _cut(raster: rasterio.DatasetReader, box: Box) -> tuple[NDArray, Affine, CRS, float | None]:
    if not raster.crs:
        raise RasterioError("The file has no coordinate system.")
    windows = [window for half in box.halves() if (window := _window(raster, half))]
    if not windows:
        raise _Outside
    window = rasterio.windows.union(*windows)
    if window.width * window.height > MAX_CLIP_CELLS:
        raise InputError(
            f"The area takes {window.height:,} by {window.width:,} cells of one file, and the limit is "
            f"{MAX_CLIP_CELLS:,} in all. Choose a smaller area or a larger --cell-size."
        )
    transform = raster.transform @ Affine.translation(window.col_off, window.row_off)
    return raster.read(1, window=window), transform, raster.crs, raster.nodata


def _window(raster: rasterio.DatasetReader, box: Box) -> Window | None:
    left, bottom, right, top = transform_bounds("EPSG:4326", raster.crs, *box)
    cells = np.array(~raster.transform @ (np.array([left, right]), np.array([bottom, top])))
    size = raster.width, raster.height
    if not np.isfinite(cells).all() or (cells.max(axis=1) <= 0).any() or (cells.min(axis=1) >= size).any():
        return None
    columns, rows = (
        (max(math.floor(axis.min()) - MARGIN_CELLS, 0), min(math.ceil(axis.max()) + MARGIN_CELLS, length))
        for axis, length in zip(cells, size, strict=True)
    )
    return Window.from_slices(rows, columns)
