"""Compare a map with a reference perimeter."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scarline.burns.change import strips
from scarline.burns.compositing import STRIP_ROWS
from scarline.burns.deliveries import RASTERS
from scarline.burns.extent import Extent, cells_inside
from scarline.burns.hectares import CellAreas
from scarline.errors import InputError
from scarline.layers.bands import open_layer
from scarline.layers.paths import SomePath, label_of, split_source
from scarline.layers.resampling import Tile, resample
from scarline.locations import location


def read_reference(path: SomePath, extent: Extent) -> NDArray:
    """The mapped cells that lie inside polygons, or where a raster is above 0."""
    grid = extent.grid[extent.window]
    path, file = location(path), split_source(path)[0]
    if label_of(file).suffix.lower() in RASTERS:
        tiles = [Tile(band.grid, band.read) for band in open_layer(path)]
        rows = strips(grid.shape.yx, STRIP_ROWS)
        inside = np.concatenate([resample(tiles, grid[strip, :], "classes") > 0 for strip in rows])
    else:
        inside = cells_inside(path, grid)
    if extent.within is not None:
        inside &= extent.within
    if not inside.any():
        raise InputError(f"{path} marks no burned cell on the map. Give the perimeter of this fire.")
    return inside


def agreement(
    burned: NDArray, known: NDArray, reference: NDArray, areas: CellAreas, baseline: NDArray | None = None
) -> dict[str, Any]:
    """IoU, precision and recall by area, over the cells that are known."""
    seen = reference & known
    true_ha = areas.total(seen)

    def scores(mask: NDArray) -> dict[str, float | None]:
        mapped, hit = areas.total(mask), areas.total(mask & seen)
        wholes = {"iou": mapped + true_ha - hit, "precision": mapped, "recall": true_ha}
        return {name: round(hit / whole, 4) if whole else None for name, whole in wholes.items()}

    return scores(burned) | {
        "hectares": round(areas.total(reference), 2),
        "unknown_ha": round(areas.total(reference & ~known), 2),
        "fixed_cut_0.10": None if baseline is None else scores(baseline & known),
    }
