"""The grid of a study, and the cells of it that count."""

import numpy as np
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.layers import raster_grid
from scarline.layers.areas import SomeArea, as_box
from scarline.layers.paths import SomePath


def study_grid(
    raster: SomePath | GeoBox, area: SomeArea | None, cell_size: float | None
) -> tuple[GeoBox, NDArray | None]:
    """The grid over `area` of a raster or grid, and the cells inside it if it is a file of polygons."""
    if area is None or (box := as_box(area)):
        return raster_grid(raster, area=None if area is None else box, cell_size=cell_size), None
    from scarline.layers.vectors import inside, open_vectors

    outline = open_vectors(str(area))
    west, south, east, north = outline.extent()
    if west < east and south < north:
        grid = raster_grid(raster, area=(west, south, east, north), cell_size=cell_size)
        if (within := inside(outline.near(grid), grid)).any():
            # Bounds in degrees make too large a box once projected.
            rows, columns = np.flatnonzero(within.any(axis=1)), np.flatnonzero(within.any(axis=0))
            crop = np.s_[int(rows[0]) : int(rows[-1]) + 1, int(columns[0]) : int(columns[-1]) + 1]
            return grid[crop], within[crop]
    raise InputError(f"{area} has no polygon as large as a cell. Give the area as polygons, or as W,S,E,N.")
