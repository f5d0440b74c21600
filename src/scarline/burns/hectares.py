"""True areas on the ellipsoid, on any grid."""

import numpy as np
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.layers.grid import EARTH, LONLAT, crs_of, project

COLUMN_GROUPS = 16
MEASURED_ROWS = 65


class CellAreas:
    """Hectares of each cell. They vary slowly, so a few are measured for each group of columns."""

    def __init__(self, grid: GeoBox) -> None:
        self._width = -(-grid.width // COLUMN_GROUPS)
        self._starts = np.arange(0, grid.width, self._width)
        self._counts = np.diff(self._starts, append=grid.width)
        rows = np.linspace(0, grid.height - 1, min(grid.height, MEASURED_ROWS))
        left, top = np.meshgrid(self._starts + (self._counts - 1) / 2, rows)
        corners = np.add.outer(left.ravel(), [0, 0, 1, 1]), np.add.outer(top.ravel(), [0, 1, 1, 0])
        x, y = project(grid.affine @ corners, crs_of(grid), LONLAT)
        measured = np.abs([EARTH.polygon_area_perimeter(*ring)[0] for ring in zip(x, y, strict=True)]) / 1e4
        measured = np.nan_to_num(measured, nan=np.nanmedian(measured))  # corners may lie off the globe
        columns = [np.interp(np.arange(grid.height), rows, each) for each in measured.reshape(left.shape).T]
        self._table = np.column_stack(columns)

    def of(self, rows: NDArray, columns: NDArray) -> NDArray:
        return self._table[rows, columns // self._width]

    def total(self, mask: NDArray | None = None) -> float:
        if mask is None:
            return float((self._table * self._counts).sum())
        marked = np.flatnonzero(mask.any(axis=1))
        if not len(marked):
            return 0.0
        rows = slice(marked[0], marked[-1] + 1)
        cells = mask[rows].view(np.uint8)
        kind = np.uint16 if self._width < 2**16 else np.uint32
        counts = [cells[:, start : start + self._width].sum(axis=1, dtype=kind) for start in self._starts]
        return float((self._table[rows] * np.column_stack(counts)).sum())
