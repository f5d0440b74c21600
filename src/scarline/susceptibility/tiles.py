"""The grid of a map, cut into tiles that are worked on independently."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.layers import raster_grid
from scarline.layers.areas import SomeArea, as_box
from scarline.layers.grid import Bounds, blocks, cell_size_of, extent, ground_steps, is_metric, no_overlap
from scarline.layers.notices import Notify
from scarline.layers.resampling import Tile, overlapping
from scarline.layers.vectors import inside, open_vectors
from scarline.susceptibility.encoding import HALO, LATTICE, Encoding, Surroundings
from scarline.susceptibility.inputs.factors import FactorRaster

TILE_SIDE = 768
MAX_CELLS = 2_000_000_000
IN_MEMORY_CELLS = 50_000_000
Window = tuple[slice, slice]


@dataclass(frozen=True)
class Region:
    grid: GeoBox
    outline: NDArray | None = None
    """Polygons in the grid's coordinates. Only the cells inside them count."""

    @property
    def cell_hectares(self) -> float:
        return cell_size_of(self.grid) ** 2 / 10_000

    def tiles(self) -> list[Window]:
        longest = max(self.grid.shape.yx)
        return list(blocks(self.grid.shape.yx, math.ceil(longest / math.ceil(longest / TILE_SIDE))))

    def within(self, tile: Window) -> NDArray:
        part = self.grid[tile]
        return np.ones(part.shape.yx, bool) if self.outline is None else inside(self.outline, part)

    def surroundings(
        self, rasters: Sequence[FactorRaster], encoding: Encoding, tile: Window
    ) -> tuple[Surroundings, int, int]:
        """The factors around a tile, even beyond the region, and the tile's first row and column in them."""
        part, halo = self.grid[tile], HALO * encoding.neighbourhoods
        step = part.affine
        top, left = (halo + math.floor(at + 0.25) % LATTICE for at in (step.f / step.e, step.c / step.a))
        shape = [
            -(-(start + side + halo) // LATTICE) * LATTICE
            for start, side in zip((top, left), part.shape.yx, strict=True)
        ]
        window = GeoBox((shape[0], shape[1]), step @ Affine.translation(-left, -top), part.crs)
        layers = {
            each.factor.name: each.read(window) for each in rasters if each.factor.name in encoding.names
        }
        return Surroundings(encoding, layers), top, left


def choose_region(rasters: Sequence[FactorRaster], area: SomeArea | None, cell_size: float | None) -> Region:
    """The grid of the finest factor, or the part of it in `area`."""
    finest = min(
        (raster.band for raster in rasters),
        key=lambda band: (float(f"{max(ground_steps(band.grid)):.2g}"), band.grid.width * band.grid.height),
    )
    box = None if area is None else as_box(area)
    outline = open_vectors(Path(str(area))) if area is not None and box is None else None
    try:
        grid = _grid(finest.grid, outline.extent() if outline else box, cell_size)
    except InputError as error:
        raise InputError(str(error).replace(str(finest.grid), str(finest.path))) from error
    region = Region(grid)
    if outline:
        shapes = outline.near(grid)
        if not shapely.area(shapes).any():
            raise InputError(f"{area} has no polygons. Give the area as polygons, or as W,S,E,N.")
        west, south, east, north = shapely.total_bounds(shapes)
        (left, top), (right, bottom) = ~grid.affine @ (west, north), ~grid.affine @ (east, south)
        rows = slice(max(int(top), 0), min(math.ceil(bottom), grid.height))
        region = Region(grid[rows, max(int(left), 0) : min(math.ceil(right), grid.width)], shapes)
    for band in (raster.band for raster in rasters):
        if not overlapping([Tile(band.grid, band.read)], region.grid):
            raise no_overlap(band.path, extent(band.grid), region.grid)
    return region


def _grid(footprint: GeoBox, box: Bounds | None, cell_size: float | None) -> GeoBox:
    if cell_size is not None and not 0 < cell_size < math.inf:
        raise InputError(f"The cell size is {cell_size:g}. Give a positive number of metres.")
    own = cell_size_of(footprint) if is_metric(footprint) else float(f"{max(ground_steps(footprint)):.1g}")
    # Layers refuse a grid that would not fit in memory. This one is never held whole, so refine a coarse one.
    coarse = raster_grid(footprint, area=box, cell_size=(cell_size or own) * LATTICE)
    height, width = coarse.height * LATTICE, coarse.width * LATTICE
    if height * width <= IN_MEMORY_CELLS:
        return raster_grid(footprint, area=box, cell_size=cell_size)
    if height * width > MAX_CELLS:
        raise InputError(
            f"The map would have {height:,} by {width:,} cells, and the limit is {MAX_CELLS:,} in all. "
            "Choose a smaller --area or a larger --cell-size."
        )
    if box is None and cell_size is None and is_metric(footprint):
        height, width = footprint.shape.yx
    return GeoBox((height, width), coarse.affine @ Affine.scale(1 / LATTICE), coarse.crs)


def check_cover(rasters: Sequence[FactorRaster], notify: Notify) -> None:
    """The map is no larger than its smallest factor, which a stray clipped one should not decide unseen."""
    areas = sorted(
        (math.prod(ground_steps(each.band.grid)) * math.prod(each.band.grid.shape.yx), each.factor.name)
        for each in rasters
    )
    if len(areas) > 2 and (share := areas[0][0] / areas[1][0]) < 0.5:
        name = areas[0][1]
        notify(
            f"{name} spans {share:.0%} as much ground as any other factor, and only that is mapped. To do "
            f"without it, give --exclude {name}."
        )
