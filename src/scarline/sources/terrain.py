"""Heights from the Copernicus DEM or NASADEM: in full for a study area, or coarse around many fires."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.windows import Window

from scarline.boxes import Box
from scarline.errors import InputError
from scarline.layers.bands import open_layer
from scarline.layers.grid import LONLAT, near_longitude
from scarline.layers.resampling import Tile, resample
from scarline.progress import Progress
from scarline.sources.cache import for_this_run, gather
from scarline.sources.clips import Layer, clip
from scarline.sources.fetched import Fetched
from scarline.sources.service import NothingFoundError, ServiceError
from scarline.sources.stac import DATASETS, PLANETARY_COMPUTER, Catalog
from scarline.threads import map_in_threads


class Dem(NamedTuple):
    collection: str
    layer: Layer

    @property
    def credit(self) -> tuple[str, str]:
        return self.layer.credit, DATASETS + self.collection


COPERNICUS = Dem(
    "cop-dem-glo-30",
    Layer(
        "data",
        "Produced using Copernicus WorldDEM-30 © DLR e.V. 2010-2014 and © Airbus Defence and Space GmbH "
        "2014-2018 provided under COPERNICUS by the European Union and ESA; all rights reserved",
        units="m",
    ),
)
NASADEM = Dem(
    "nasadem",
    Layer("elevation", "NASADEM, NASA JPL and LP DAAC", -32768, "m"),
)
DEMS = {"copernicus": COPERNICUS, "nasadem": NASADEM}
MAX_TILES = 400
COARSE_M, CELLS_PER_DEGREE = 260, 480  # the eighth-size overview, finer than a forecast's 375 m
MAX_COARSE_DEGREES = 150


def heights(
    box: Box,
    progress: Progress,
    cell_m: float = 0,
    dem: Dem = COPERNICUS,
    catalog: Catalog = PLANETARY_COMPUTER,
) -> Fetched:
    """A folder of tiles."""
    if dem is NASADEM and catalog is not PLANETARY_COMPUTER:
        raise InputError(f"{catalog.service.title} has no NASADEM. Leave out --catalog.")
    if (count := len(box.tiles(1))) > MAX_TILES:
        raise InputError(
            f"The area takes {count:,} DEM tiles, and the limit is {MAX_TILES}. Choose a smaller one."
        )
    progress("Finding heights", 0, 1)
    clips = map_in_threads(
        lambda item: clip(catalog, item, dem.layer, box, item["id"], cell_m),
        catalog.search(dem.collection, box),
        progress,
        "Fetching heights",
    )
    if not any(clips):
        raise _no_heights(catalog, f"{box}")
    return Fetched([gather("dem", list(filter(None, clips)))], *dem.credit)


def coarse_heights(boxes: Sequence[Box], progress: Progress) -> Fetched:
    """One file with the whole degrees that these boxes reach, and nothing stored between them."""
    wanted = list(dict.fromkeys(tile for box in boxes for tile in box.tiles(1)))
    degrees, notices, failures = wanted[:MAX_COARSE_DEGREES], [], list[ServiceError]()

    def fetch(degree: Box) -> NDArray | None:
        try:
            return None if failures else _coarse_degree(degree)
        except ServiceError as error:
            failures.append(error)
            return None

    values = map_in_threads(fetch, degrees, progress, "Fetching heights")
    found = {degree: each for degree, each in zip(degrees, values, strict=True) if each is not None}
    if not found:
        raise failures[0] if failures else _no_heights(PLANETARY_COMPUTER, "any of the fires")
    if failures:
        notices.append(f"Terrain could be fetched for only some of the fires. {failures[0]}")
    if len(wanted) > len(degrees):
        notices.append(f"Terrain was fetched for the {len(degrees)} square degrees with the largest fires.")
    path = for_this_run("dem.tif", lambda path: _write_mosaic(path, found))
    return Fetched([path], *COPERNICUS.credit, notices)


def _coarse_degree(degree: Box) -> NDArray | None:
    # The DEM's tiles overlap whole degrees by half a cell, which is no reason to fetch the neighbours.
    items = PLANETARY_COMPUTER.search(COPERNICUS.collection, degree.padded(-0.5))
    clips = [clip(PLANETARY_COMPUTER, item, COPERNICUS.layer, degree, item["id"], COARSE_M) for item in items]
    tiles = [Tile(band.grid, band.read) for path in clips if path for band in open_layer(path)]
    grid = GeoBox((CELLS_PER_DEGREE,) * 2, _transform(degree.west, degree.north), LONLAT)
    return resample(tiles, grid, "heights") if tiles else None


def _write_mosaic(path: Path, degrees: dict[Box, NDArray]) -> None:
    wests = near_longitude(np.array([degree.west for degree in degrees]), next(iter(degrees)).west)
    norths = np.array([degree.north for degree in degrees])
    columns, rows = (
        CELLS_PER_DEGREE * steps.astype(int) for steps in (wests - wests.min(), norths.max() - norths)
    )
    with rasterio.open(
        path,
        "w",
        driver="GTiff",
        width=columns.max() + CELLS_PER_DEGREE,
        height=rows.max() + CELLS_PER_DEGREE,
        count=1,
        dtype="float32",
        nodata=np.nan,
        crs="EPSG:4326",
        transform=_transform(wests.min(), norths.max()),
        tiled=True,
        blockxsize=CELLS_PER_DEGREE,
        blockysize=CELLS_PER_DEGREE,
        sparse_ok=True,
    ) as mosaic:
        mosaic.units = ["m"]
        for column, row, values in zip(columns, rows, degrees.values(), strict=True):
            mosaic.write(values, 1, window=Window(column, row, CELLS_PER_DEGREE, CELLS_PER_DEGREE))


def _transform(west: float, north: float) -> Affine:
    return Affine(1 / CELLS_PER_DEGREE, 0, west, 0, -1 / CELLS_PER_DEGREE, north)


def _no_heights(catalog: Catalog, place: str) -> ServiceError:
    return NothingFoundError(
        f"{catalog.service.title} has no heights for {place}. Check that this is land, or give a --dem."
    )
