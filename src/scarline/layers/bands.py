"""Find the bands of a raster file or of a folder of tiles, without reading their values."""

import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox
from rasterio.enums import ColorInterp
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from scarline.errors import InputError
from scarline.layers.classic_netcdf import check_whole
from scarline.layers.grid import LONLAT, extent, lattice
from scarline.layers.paths import SomePath, files_in, is_zarr, label_of, split_source
from scarline.layers.resampling import Tile
from scarline.locations import TIMEOUT_S, Url

SAME_GROUND = 0.8  # the share of the larger of two files
RASTER_SUFFIXES = {
    *(".tif", ".tiff", ".vrt", ".img", ".jp2", ".nc", ".nc4", ".hdf"),
    *(".hgt", ".asc", ".bil", ".dem", ".dt1", ".dt2", ".sdat", ".rst", ".grd"),
}
_OVER_HTTP = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",  # else GDAL asks for a dozen side files
    "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/http",  # else a long-lived worker remembers a replaced file
    "GDAL_HTTP_MAX_RETRY": 3,
    "GDAL_HTTP_RETRY_DELAY": 0.5,
    "GDAL_HTTP_CONNECTTIMEOUT": TIMEOUT_S,
    "GDAL_HTTP_LOW_SPEED_TIME": TIMEOUT_S,
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
}


@dataclass(frozen=True)
class Band:
    """One band of one file. `read(rows, columns)` returns its stored numbers as float32, NaN for nodata."""

    path: Path
    """For a file on a server, its host and path."""
    name: str
    grid: GeoBox
    dtype: np.dtype
    read: Callable[[slice, slice], NDArray]
    scale: float = 1
    offset: float = 0
    units: str | None = None
    tags: dict[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.path.name} {self.name}".strip()

    def scaled(self, scale: float, offset: float) -> "Band":
        return replace(self, scale=scale, offset=offset)

    def tile(self, decode: Callable[["Band", NDArray], NDArray]) -> Tile:
        """The band as a tile whose stored numbers pass through `decode` before they are resampled."""
        return Tile(self.grid, self.read).map(partial(decode, self))


def open_bands(path: SomePath) -> list[list[Band]]:
    """Return the bands of each file. `FILE#PART` keeps the band of that name or number."""
    place, part = split_source(path)
    files = [_bands_of(file) for file in _tiles_in(place)]
    if part is None:
        return files
    named = [
        [band for number, band in enumerate(bands, 1) if part in (band.name, str(number))] for bands in files
    ]
    if not any(named):
        raise InputError(f"{place} has no band {part!r}. It has {_listing(files[0])}.")
    return [bands for bands in named if bands]


def open_layer(path: SomePath, usual_names: Collection[str] = ()) -> list[Band]:
    """Return the tiles of one layer: each file's only band, or the one with a usual name."""
    tiles = []
    for bands in open_bands(path):
        chosen = [band for band in bands if band.name.lower() in usual_names] or bands
        if len(chosen) > 1:
            raise ambiguous_band(bands)
        tiles += chosen
    check_distinct(tiles)
    return tiles


def ambiguous_band(bands: Sequence[Band]) -> InputError:
    path = bands[0].path
    return InputError(f"{path} has several bands: {_listing(bands)}. Name the one to use, as in {path}#1.")


def check_distinct(tiles: Sequence[Band]) -> None:
    """Refuse to join files that cover nearly the same ground: they are different layers, not tiles."""
    boxes = np.array([extent(tile.grid) for tile in tiles])
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    for index, box in enumerate(boxes):
        sides = np.minimum(boxes[:index, 2:], box[2:]) - np.maximum(boxes[:index, :2], box[:2])
        shares = sides.clip(min=0).prod(axis=1) / np.maximum(areas[:index], areas[index])
        for other in np.flatnonzero(shares > SAME_GROUND).tolist():
            raise InputError(
                f"{tiles[other].path} and {tiles[index].path} cover the same ground, so they are not "
                "tiles of one layer. Name one file, or a folder that holds one layer only."
            )


def _listing(bands: Sequence[Band]) -> str:
    names = [f"{number} {band.name}".strip() for number, band in enumerate(bands[:12], 1)]
    return ", ".join(names) + (" and more" if len(bands) > 12 else "")


def _tiles_in(place: Path | Url) -> Sequence[Path | Url]:
    # A Zarr store and an ArcInfo grid are folders too.
    if isinstance(place, Url) or not place.is_dir() or is_zarr(place) or (place / "hdr.adf").exists():
        return [place]
    return files_in(place, RASTER_SUFFIXES, "rasters")


@contextmanager
def _reading(file: Path | Url, failure: str) -> Iterator[None]:
    try:
        with rasterio.Env(**(_OVER_HTTP if isinstance(file, Url) else {})):
            yield
    except RasterioError as error:
        if isinstance(file, Url):
            raise file.unreachable("a cloud-optimised GeoTIFF, by range requests") from None
        raise InputError(f"{file} {failure}") from error


def _bands_of(file: Path | Url) -> list[Band]:
    if is_zarr(file):
        from scarline.layers.zarr_stores import zarr_bands

        return zarr_bands(file)
    if isinstance(file, Path) and file.suffix.lower() == ".hdf":
        from scarline.layers.hdf4 import modis_bands

        return modis_bands(file)
    with (
        _reading(file, "is not a raster that GDAL can read, or is damaged. Check the file."),
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
    ):
        with rasterio.open(f"/vsicurl/{file.address}" if isinstance(file, Url) else file) as raster:
            if raster.driver == "netCDF" and isinstance(file, Path):
                check_whole(file)
            if raster.count:
                return _describe(file, raster)
            parts = raster.subdatasets
        bands = []
        for part in parts:
            with rasterio.open(part) as raster:
                if not raster.transform.is_identity:  # leaves out the bounds of coordinates
                    bands += _describe(file, raster)
    if not bands:
        raise InputError(f"{file} holds no map on a regular grid. Export the layer as a GeoTIFF.")
    return bands


def _describe(file: Path | Url, raster: rasterio.DatasetReader) -> list[Band]:
    if any(dtype.startswith("complex") for dtype in raster.dtypes):
        raise InputError(f"{file} holds complex numbers, as raw radar does. Give a raster of plain values.")
    grid, tags, path = _grid(file, raster), raster.tags(), label_of(file)
    # Each of these asks GDAL about every band, so each is read once.
    about = (
        raster.descriptions,
        raster.dtypes,
        raster.scales,
        raster.offsets,
        raster.units,
        raster.colorinterp,
    )
    return [
        Band(
            path=path,
            name=name or raster.tags(number).get("NETCDF_VARNAME", ""),
            grid=grid,
            dtype=np.dtype(dtype),
            read=partial(_read, file, raster.name, number),
            scale=scale,
            offset=offset,
            units=units or raster.tags(number).get("units") or tags.get("units"),
            tags=tags,
        )
        for number, (name, dtype, scale, offset, units, colour) in enumerate(zip(*about, strict=True), 1)
        if colour != ColorInterp.alpha
    ]


def _grid(file: Path | Url, raster: rasterio.DatasetReader) -> GeoBox:
    if raster.crs and (raster.crs.is_projected or raster.crs.is_geographic):
        crs = CRS(raster.crs.to_wkt(version="WKT2_2019"))
    elif any(key.endswith("#units") and value.startswith("degree") for key, value in raster.tags().items()):
        crs = LONLAT  # NetCDF implies it by the units of its coordinates
    else:
        crs = None
    if crs is None or raster.transform.is_identity or not 0 < abs(raster.transform.determinant) < np.inf:
        raise InputError(
            f"{file} does not say where it lies: it has no coordinate system, position or cell size. "
            "Assign them in your GIS, or with `gdal_translate -a_srs`."
        )
    grid = GeoBox(raster.shape, raster.transform, crs)
    beyond_poles = crs.geographic and abs(raster.bounds.top + raster.bounds.bottom) / 2 > 90
    if beyond_poles or not lattice(grid, LONLAT).size:
        raise InputError(
            f"{file} has coordinates near {raster.bounds.left:g}, {raster.bounds.top:g}, which do not fit "
            f"its coordinate system, {crs.proj.name}. Assign the right one, as with `gdal_translate -a_srs`."
        )
    return grid


def _read(file: Path | Url, dataset: str, index: int, rows: slice, columns: slice) -> NDArray:
    with (
        _reading(file, "is damaged or cut short. Download or export it again."),
        rasterio.open(dataset) as raster,
    ):
        stored = raster.read(index, window=Window.from_slices(rows, columns), masked=True)
    with np.errstate(over="ignore"):
        values = stored.data.astype(np.float32, copy=False)
    values[np.ma.getmaskarray(stored) | np.isinf(values)] = np.nan
    return values
