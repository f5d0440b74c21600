"""Mark the cells in which a satellite saw fire between the scenes."""

from datetime import date
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.layers.grid import LONLAT, crs_of, describe_extent, extent, near_longitude, project
from scarline.layers.notices import Notify

if TYPE_CHECKING:
    from scarline.detections.reading import Sources


def detected_cells(
    sources: "Sources", grid: GeoBox, first: date | None, last: date | None, notify: Notify
) -> NDArray:
    from scarline.detections import read_detections

    table = read_detections(sources)
    days = table["time"].dt.date
    table = table[(days >= (first or date.min)) & (days <= (last or date.max))]
    west, _, east, _ = bounds = extent(grid)
    x, y = project([table["longitude"], table["latitude"]], LONLAT, crs_of(grid))
    if crs_of(grid).geographic:
        x = near_longitude(x, (west + east) / 2)
    with np.errstate(invalid="ignore"):
        columns, rows = ~grid.affine @ (x, y)
    inside = (rows >= 0) & (rows < grid.height) & (columns >= 0) & (columns < grid.width)
    if not inside.any():
        dates = f" from {first} to {last}" if first and last else ""
        raise InputError(
            f"None of the detections lies in {describe_extent(bounds)}{dates}, so they confirm no fire. "
            "Give detections of that place and time, or leave out --detections."
        )
    if not (first and last):
        notify("The scenes' names bear no dates, so detections of any date were used.")
    detected = np.zeros(grid.shape.yx, bool)
    detected[rows[inside].astype(int), columns[inside].astype(int)] = True
    return detected
