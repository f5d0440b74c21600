"""The metric grid that every layer is put on: an odc-geo `GeoBox`, north up, with square cells."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pyproj
import rioxarray  # noqa: F401  (gives every layer its `.rio` accessor)
import xarray as xr
from affine import Affine
from numpy.typing import ArrayLike, NDArray
from odc.geo.crs import CRS
from odc.geo.geobox import GeoBox

from scarline.boxes import Box
from scarline.errors import InputError
from scarline.longitudes import near_longitude, wrapped

Bounds = tuple[float, float, float, float]
"""West, south, east, north. In degrees, east runs past 180 across the antimeridian."""

LONLAT = CRS("EPSG:4326")
EARTH = pyproj.Geod(ellps="WGS84")
MAX_CELLS = 100_000_000
WIDEST_DEGREES = 90
MAX_DISTORTION = 0.025  # admits national equal-area grids, but not Web Mercator or MODIS sinusoidal
MAX_NORTH_OFFSET = 4  # degrees; more than anywhere in a UTM zone
ROUND_SIZES = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 6, 7.5, 9, 10])


def metric_grid(
    footprints: Iterable[GeoBox], *, area: Bounds | None = None, cell_size: float | None = None
) -> GeoBox:
    """Choose a grid for some rasters, or for the `area` (in degrees) of them.

    The finest raster's own cells are kept where they are square metres on the ground, so that nothing is
    resampled. Otherwise the grid is in the local UTM zone.
    """
    footprints = list(footprints)
    finest = min(footprints, key=lambda footprint: max(ground_steps(footprint)))
    bounds = area or joint_extent(footprints)
    if bounds[2] - bounds[0] > WIDEST_DEGREES and not is_metric(finest):
        raise InputError(
            f"The raster covers {describe_extent(bounds)}, too much for one grid. Give an --area."
        )
    if area:  # a projection that is true in the raster's middle may not be so here
        middle = project([(area[0] + area[2]) / 2, (area[1] + area[3]) / 2], LONLAT, crs_of(finest))
        column, row = np.floor(~finest.affine @ tuple(middle))
        finest = GeoBox((1, 1), finest.affine @ Affine.translation(column, row), finest.crs)
    keeps_crs = is_metric(finest)
    crs = crs_of(finest) if keeps_crs else local_crs(bounds)
    x, y = np.concatenate([lattice(footprint, crs) for footprint in footprints], axis=1)
    box = _project_bounds(area, crs) if area else (x.min(), y.min(), x.max(), y.max())
    if not keeps_crs:
        return _cover(box, crs, _round_size(max(ground_steps(finest))) if cell_size is None else cell_size)
    if cell_size is not None:
        return _cover(box, crs, cell_size, origin=(x.min(), y.max()))
    own = finest.affine
    return _cover(box, crs, abs(own.a), abs(own.e), origin=(own.c, own.f))


def area_grid(area: Bounds, cell_size: float) -> GeoBox:
    """Cover an area, given in degrees, with cells of `cell_size` metres in the local UTM zone."""
    area = check_area(area)
    crs = local_crs(area)
    return _cover(_project_bounds(area, crs), crs, cell_size)


def check_area(area: Iterable[float]) -> Bounds:
    """A box that is narrow enough for one grid."""
    box = area if isinstance(area, Box) else Box.of(area)
    if (width := box.east - box.west) > WIDEST_DEGREES:
        raise InputError(
            f"The area from {box.west:g} eastward to {wrapped(box.east):g} is {width:g} degrees wide, "
            "too wide for one grid. Give west, south, east and north, in that order."
        )
    return box


def local_crs(area: Bounds) -> CRS:
    """The UTM zone of the area's middle, or an equal-area projection where UTM would stretch it."""
    west, south, east, north = area
    longitude, latitude = wrapped((west + east) / 2), (south + north) / 2
    if east - west > 14 or max(-south, north) > 84:
        return CRS(f"+proj=laea +lon_0={longitude:.2f} +lat_0={latitude:.2f} +datum=WGS84 +units=m")
    return CRS(f"EPSG:{(32601 if latitude >= 0 else 32701) + int((longitude + 180) // 6)}")


def is_metric(grid: GeoBox) -> bool:
    """Whether cells are upright squares whose stated size is their size in metres on the ground."""
    step = grid.affine
    if (
        crs_of(grid).geographic
        or step.b
        or step.d
        or not math.isclose(abs(step.a), abs(step.e), rel_tol=0.01)
    ):
        return False
    ground = [*ground_steps(grid), _ground_length(grid, 1, 1)]
    stated = [abs(step.a), abs(step.e), math.hypot(step.a, step.e)]
    return np.allclose(ground, stated, rtol=MAX_DISTORTION)


def ground_steps(grid: GeoBox) -> tuple[float, float]:
    """Metres on the ground from one column, and from one row, to the next."""
    return _ground_length(grid, 1, 0), _ground_length(grid, 0, 1)


def cell_size_of(grid: GeoBox) -> float:
    return math.sqrt(abs(grid.affine.determinant))


def crs_of(grid: GeoBox) -> CRS:
    assert grid.crs is not None
    return grid.crs


def north_offset(grid: GeoBox) -> NDArray | None:
    """True bearing of the grid's up direction, in degrees, on a lattice from corner to corner.

    None where it is small everywhere, as in UTM: grid north then stands for north, as in GDAL and SAGA.
    """
    x, y = lattice(grid, crs_of(grid))
    here, above = project([x, y], crs_of(grid), LONLAT), project([x, y + 1], crs_of(grid), LONLAT)
    bearings = EARTH.inv(*here, *above)[0]
    return None if np.abs(bearings).max() <= MAX_NORTH_OFFSET else bearings.reshape(math.isqrt(len(x)), -1)


def project(points: ArrayLike, source: CRS, target: CRS) -> NDArray:
    """Move a row of x and a row of y into `target`. They are infinite where it has no such place."""
    x, y = np.asarray(points)
    return np.array(_transformer(source, target).transform(x, y))


def lattice(grid: GeoBox, crs: CRS) -> NDArray:
    """The x and y, in `crs`, of points spread over the grid. Longitudes do not jump at the antimeridian."""
    columns, rows = np.meshgrid(np.linspace(0, grid.width, 21), np.linspace(0, grid.height, 21))
    cells: Any = columns.ravel(), rows.ravel()
    x, y = grid.affine @ cells
    if crs_of(grid).geographic:
        y = np.clip(y, -90, 90)
    points = project([x, y], crs_of(grid), crs)
    points = points[:, np.isfinite(points).all(axis=0)]
    if crs.geographic and not crs_of(grid).geographic and points.size:
        points[0] = near_longitude(points[0], points[0, points.shape[1] // 2])
    return points


def metres_between(points: NDArray, others: NDArray) -> NDArray:
    """Great-circle distance from each of `points` to each of `others`: rows of longitude and latitude."""
    (x, y), (other_x, other_y) = np.radians(points)[..., None], np.radians(others)
    cosine = np.sin(y) * np.sin(other_y) + np.cos(y) * np.cos(other_y) * np.cos(x - other_x)
    return EARTH.a * np.arccos(cosine.clip(-1, 1))


def extent(grid: GeoBox) -> Bounds:
    """The grid's bounds in degrees."""
    return joint_extent([grid])


def joint_extent(grids: Iterable[GeoBox]) -> Bounds:
    parts = [lattice(grid, LONLAT) for grid in grids]
    if not all(part.size for part in parts):
        raise InputError("A raster's coordinates do not fit its coordinate system. Assign it the right one.")
    for part in parts[1:]:
        part[0] += near_longitude(part[0].mean(), parts[0][0].mean()) - part[0].mean()
    x, y = np.concatenate(parts, axis=1)
    return float(x.min()), float(y.min()), float(x.max()), float(y.max())


def describe_extent(bounds: Bounds) -> str:
    west, south, east, north = bounds
    if east - west < 359:
        west, east = near_longitude(west, 0), near_longitude(east, 0)
    return f"longitude {west:.3f} to {east:.3f}, latitude {south:.3f} to {north:.3f}"


def no_overlap(name: object, bounds: Bounds, grid: GeoBox, finding: str = "does not overlap") -> InputError:
    return InputError(
        f"{name} {finding} the area: it covers {describe_extent(bounds)}, and the area is "
        f"{describe_extent(extent(grid))}. Check its coordinate system, or give a file that covers the area."
    )


def cell_centres(grid: GeoBox) -> tuple[NDArray, NDArray]:
    """The x of each column and the y of each row."""
    step = grid.affine
    return step.c + step.a * (np.arange(grid.width) + 0.5), step.f + step.e * (np.arange(grid.height) + 0.5)


def blocks(shape: Iterable[int], side: int) -> Iterator[tuple[slice, slice]]:
    height, width = shape
    for top in range(0, height, side):
        for left in range(0, width, side):
            yield slice(top, min(top + side, height)), slice(left, min(left + side, width))


def on_grid(values: NDArray, grid: GeoBox, *, units: str = "", **leading: Any) -> xr.DataArray:
    """Make a layer: an array that knows its grid. A keyword gives the labels of an axis before y and x."""
    x, y = cell_centres(grid)
    layer = xr.DataArray(values, {**leading, "y": y, "x": x}, (*leading, "y", "x"), attrs={"units": units})
    return layer.rio.write_crs(crs_of(grid).wkt, inplace=True).rio.write_transform(grid.affine, inplace=True)


def grid_of(layer: xr.DataArray) -> GeoBox:
    """The grid of a layer, which must be metric and north up."""
    transform = layer.rio.transform(recalc=True)
    if stored := getattr(layer.coords.get("spatial_ref"), "GeoTransform", None):
        # Unless the layer was cut, keep the exact transform, or derived layers would not align with it.
        exact = Affine.from_gdal(*map(float, stored.split()))
        transform = exact if exact.almost_equals(transform) else transform
    grid = GeoBox(layer.rio.shape, transform, layer.rio.crs and layer.rio.crs.to_wkt())
    if grid.crs is None or not is_metric(grid) or grid.affine.a < 0 or grid.affine.e > 0:
        raise InputError(
            "The layer is not on a north-up grid in metres. Read it onto one with scarline.layers."
        )
    return grid


def cover(layer: xr.DataArray, within: NDArray | None = None) -> float:
    """The share of cells, or of those marked in `within`, that have a value."""
    known = ~np.isnan(layer.values)
    return float(known.mean() if within is None else (known & within).sum() / within.sum())


@lru_cache(maxsize=256)
def _transformer(source: CRS, target: CRS) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(source.proj, target.proj, always_xy=True)


def _ground_length(grid: GeoBox, columns: int, rows: int) -> float:
    reach = np.array([-0.5, 0.5])
    x, y = grid.affine @ (grid.width / 2 + columns * reach, grid.height / 2 + rows * reach)
    return EARTH.line_length(*project([x, y], crs_of(grid), LONLAT))


def _round_size(metres: float) -> float:
    sizes = ROUND_SIZES * 10 ** math.floor(math.log10(metres))
    return float(sizes[np.abs(np.log(sizes / metres)).argmin()])


def _project_bounds(area: Bounds, crs: CRS) -> Bounds:
    west, south, east, north = area
    outline = GeoBox((1, 1), Affine(east - west, 0, west, 0, south - north, north), LONLAT)
    x, y = lattice(outline, crs)
    return x.min(), y.min(), x.max(), y.max()


def _cover(
    box: Bounds, crs: CRS, width: float, height: float | None = None, origin: tuple[float, float] = (0, 0)
) -> GeoBox:
    """The smallest grid that holds `box` and has a cell corner at `origin`."""
    height = height or width
    if not 0 < width < math.inf:
        raise InputError(f"The cell size is {width:g}. Give a positive number of metres.")
    slack = 1e-6  # rounding must not add a row or column
    left, right = (
        math.floor((box[0] - origin[0]) / width + slack),
        math.ceil((box[2] - origin[0]) / width - slack),
    )
    low, top = (
        math.floor((box[1] - origin[1]) / height + slack),
        math.ceil((box[3] - origin[1]) / height - slack),
    )
    shape = max(top - low, 1), max(right - left, 1)
    if shape[0] * shape[1] > MAX_CELLS:
        raise InputError(
            f"A grid of {width:g} m cells over this area would have {shape[0]:,} by {shape[1]:,} cells, "
            f"and the limit is {MAX_CELLS:,} in all. Choose a smaller --area or a larger --cell-size."
        )
    return GeoBox(
        shape, Affine(width, 0, origin[0] + left * width, 0, -height, origin[1] + top * height), crs
    )
