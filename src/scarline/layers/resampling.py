"""Put tiles of any projection, resolution and longitude convention on a grid, reading only what it needs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.enums import Resampling
from rasterio.io import MemoryFile
from rasterio.vrt import WarpedVRT

from scarline.errors import InputError
from scarline.layers.grid import blocks, crs_of, lattice
from scarline.progress import Progress, silent

Kind = Literal["continuous", "heights", "classes", "bearings", "nearest"]
"""What the values are, which decides how they may be mixed."""

COARSER = 1.9  # from this many source cells across a target cell, they are pooled instead of interpolated
FROM_ANTIMERIDIAN = "+proj=longlat +datum=WGS84 +pm=180"
WINDOW_CELLS = 8_000_000
MAX_SOURCE_CELLS = 20 * 10**9
MARGIN = 4  # source cells around a window, for the interpolation kernel
POSITION_ERROR = 0.001  # in cells; GDAL's default of 0.125 shows as stripes in a slope map


@dataclass(frozen=True)
class Tile:
    """A piece of raster. `read(rows, columns)` returns float32, with NaN where there is no value."""

    grid: GeoBox
    read: Callable[[slice, slice], NDArray]

    def map(self, change: Callable[[NDArray], NDArray]) -> "Tile":
        return replace(self, read=lambda rows, columns: change(self.read(rows, columns)))


def resample(
    tiles: Sequence[Tile],
    grid: GeoBox,
    kind: Kind = "continuous",
    progress: Progress = silent,
    step: str = "",
) -> NDArray:
    """Return float32 values on `grid`. A cell is NaN unless most of it, or its centre, has a value."""
    if kind == "bearings":
        east = resample([tile.map(lambda bearing: np.sin(np.radians(bearing))) for tile in tiles], grid)
        north = resample([tile.map(lambda bearing: np.cos(np.radians(bearing))) for tile in tiles], grid)
        return np.degrees(np.arctan2(east, north)) % 360 % 360  # a tiny negative angle rounds up to 360

    mosaics = _mosaics(overlapping(tiles, grid))
    if len(mosaics) == 1 and (corner := _offset(grid, mosaics[0][0].grid)) is not None:
        return _paste(mosaics[0], corner, grid.shape.yx)

    values = np.full(grid.shape.yx, np.nan, np.float32)
    ratios = [_cells_across(mosaic[0].grid, grid) for mosaic in mosaics]
    _check_effort(mosaics, ratios, grid)
    side = int(np.clip(math.sqrt(WINDOW_CELLS) / max(ratios, default=1), 1, 2048))
    parts = list(blocks(grid.shape.yx, side))
    for done, block in enumerate(parts):
        progress(step, done, len(parts))
        known = np.zeros(values[block].shape, np.float32)
        best = known.copy()
        for mosaic, ratio in zip(mosaics, ratios, strict=True):
            if warped := _warp_mosaic(
                mosaic, grid[block], kind, pooled=ratio >= COARSER and kind != "nearest"
            ):
                part, share = warped
                np.copyto(values[block], part, where=share > best)
                best, known = np.maximum(best, share), known + share
        values[block][known < 0.5] = np.nan
    return values


def _check_effort(mosaics: Sequence[Sequence[Tile]], ratios: Sequence[float], grid: GeoBox) -> None:
    cells = sum(
        min(ratio**2 * math.prod(grid.shape.yx), sum(math.prod(tile.grid.shape.yx) for tile in mosaic))
        for mosaic, ratio in zip(mosaics, ratios, strict=True)
    )
    if cells > MAX_SOURCE_CELLS:
        raise InputError(
            f"A raster has about {cells / 1e9:,.0f} billion cells over the area, and the limit is "
            f"{MAX_SOURCE_CELLS // 10**9} billion. Make a coarser copy, as with `gdalwarp -tr`."
        )


def overlapping(tiles: Sequence[Tile], grid: GeoBox) -> list[Tile]:
    """The tiles that reach the grid, north up, and moved by whole turns of longitude to where it lies."""
    outlines = {crs: lattice(grid, crs) for crs in {crs_of(tile.grid) for tile in tiles}}
    near = []
    for tile in map(_north_up, tiles):
        crs = crs_of(tile.grid)
        for turn in (0, -360, 360) if crs.geographic else (0,):
            moved = GeoBox(tile.grid.shape, Affine.translation(turn, 0) @ tile.grid.affine, crs)
            # A neighbour just outside still shapes the values at the edge.
            if _window(outlines[crs], moved, [((0, 0), moved)], MARGIN):
                near.append(replace(tile, grid=moved))
    return near


def _north_up(tile: Tile) -> Tile:
    step, height = tile.grid.affine, tile.grid.height
    if step.e <= 0 or step.b or step.d:
        return tile
    return Tile(
        tile.grid.flipy(),
        lambda rows, columns: tile.read(slice(height - rows.stop, height - rows.start), columns)[::-1],
    )


def _offset(grid: GeoBox, frame: GeoBox) -> tuple[int, int] | None:
    """The row and column of `frame` at which `grid` starts, or None unless their cells coincide."""
    if grid.crs != frame.crs:
        return None
    corners = np.array([[0, grid.width, 0], [0, 0, grid.height]])
    shifts = np.array(~frame.affine @ grid.affine @ tuple(corners)) - corners
    whole = shifts[:, :1].round()
    return (int(whole[1, 0]), int(whole[0, 0])) if np.abs(shifts - whole).max() < 0.01 else None


def _mosaics(tiles: Sequence[Tile]) -> list[list[Tile]]:
    """Group tiles whose cells coincide. Each group is joined before it is resampled, so it shows no seams."""
    groups: list[list[Tile]] = []
    for tile in tiles:
        group = next((group for group in groups if _offset(tile.grid, group[0].grid) is not None), None)
        if group is None:
            groups.append([tile])
        else:
            group.append(tile)
    return groups


def _placed(mosaic: Sequence[Tile]) -> list[tuple[tuple[int, int], GeoBox]]:
    return [(_offset(tile.grid, mosaic[0].grid) or (0, 0), tile.grid) for tile in mosaic]


def _window(
    outline: NDArray, frame: GeoBox, placed: Sequence[tuple[tuple[int, int], GeoBox]], margin: int
) -> tuple[tuple[int, int], tuple[int, int]] | None:
    """The corner and shape, in `frame`, of the cells around `outline`; None if no placed grid is there."""
    if not outline.size:
        return None
    cells = np.array(~frame.affine @ tuple(outline))[::-1]
    first, last = np.floor(cells.min(axis=1)) - margin, np.ceil(cells.max(axis=1)) + margin
    starts = np.array([corner for corner, _ in placed])
    stops = starts + [grid.shape.yx for _, grid in placed]
    met = ((starts < last) & (stops > first)).all(axis=1)
    if not met.any():
        return None
    first = np.maximum(first, starts[met].min(axis=0) - margin).astype(int)
    height, width = np.minimum(last, stops[met].max(axis=0) + margin).astype(int) - first
    return (int(first[0]), int(first[1])), (int(height), int(width))


def _paste(mosaic: Sequence[Tile], corner: tuple[int, int], shape: tuple[int, int]) -> NDArray:
    values = np.full(shape, np.nan, np.float32)
    for tile, (start, grid) in zip(mosaic, _placed(mosaic), strict=True):
        shift = np.subtract(corner, start)
        first, last = np.maximum(shift, 0), np.minimum(shift + shape, grid.shape.yx)
        if (first < last).all():
            target = values[tuple(map(slice, first - shift, last - shift))]
            np.copyto(target, tile.read(*map(slice, first.tolist(), last.tolist())), where=np.isnan(target))
    return values


def _cells_across(source: GeoBox, grid: GeoBox) -> float:
    """How many source cells lie across one cell of the grid."""
    row, column = grid.height // 2, grid.width // 2
    outline = lattice(grid[row : row + 1, column : column + 1], crs_of(source))
    if not outline.size:
        return 1
    cells = np.array(~source.affine @ tuple(outline))
    return math.sqrt(12 * math.sqrt(abs(np.linalg.det(np.cov(cells)))) / 1.1)  # the lattice's own variance


def _warp_mosaic(
    mosaic: Sequence[Tile], grid: GeoBox, kind: Kind, pooled: bool
) -> tuple[NDArray, NDArray] | None:
    """Return the values on `grid`, and the share of each cell that they rest on."""
    frame = mosaic[0].grid
    window = _window(lattice(grid, crs_of(frame)), frame, _placed(mosaic), MARGIN)
    if window is None:
        return None
    (row, column), shape = window
    source = GeoBox(shape, frame.affine @ Affine.translation(column, row), frame.crs)
    if crs_of(source).geographic and max(-source.boundingbox.left, source.boundingbox.right) > 180:
        # GDAL will not look past 180 degrees, so count longitudes from there.
        shift = Affine.translation(-math.copysign(180, source.boundingbox.left + source.boundingbox.right), 0)
        source = GeoBox(shape, shift @ source.affine, FROM_ANTIMERIDIAN)
    values = _paste(mosaic, (row, column), shape)
    known = ~np.isnan(values)

    if kind in ("classes", "nearest"):
        method = Resampling.mode if pooled else Resampling.nearest
    elif pooled:
        method = Resampling.average
    elif kind == "heights":
        method = Resampling.cubic  # bilinear flattens slopes, and leaves facets when it adds cells
        _continue_slopes(values)
    else:
        method = Resampling.bilinear
    warped = _warp(values, source, grid, method)
    share = (~np.isnan(warped)).astype(np.float32)
    if not known.all():
        rule = Resampling.average if pooled else Resampling.nearest
        share *= np.nan_to_num(_warp(known.astype(np.float32), source, grid, rule))
    return warped, share


def _continue_slopes(heights: NDArray) -> None:
    """Carry the ground one cell into each gap, or interpolation would level the last half cell."""
    for view in (heights, heights[::-1], heights.T, heights.T[::-1]):
        gap = np.isnan(view)
        rows, columns = np.nonzero(gap[:-2] & ~gap[1:-1] & ~gap[2:])
        view[rows, columns] = 2 * view[rows + 1, columns] - view[rows + 2, columns]


def _warp(values: NDArray, source: GeoBox, grid: GeoBox, method: Resampling) -> NDArray:
    def layout(box: GeoBox) -> dict:
        return {"crs": crs_of(box).wkt, "transform": box.affine, "width": box.width, "height": box.height}

    with MemoryFile() as memory:
        with memory.open(driver="GTiff", count=1, dtype="float32", nodata=np.nan, **layout(source)) as raster:
            raster.write(values, 1)
        # Unlike `reproject`, a warped VRT takes a tolerance. The scales stop GDAL from widening its kernel.
        with (
            memory.open() as raster,
            WarpedVRT(
                raster, resampling=method, tolerance=POSITION_ERROR, XSCALE=1, YSCALE=1, **layout(grid)
            ) as warped,
        ):
            return warped.read(1)
