"""Turn a burned mask into polygons, each with its true area."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import rasterio
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.features import shapes
from scipy import ndimage

from scarline.burns.change import strips
from scarline.burns.hectares import CellAreas
from scarline.burns.patches import CORNERS, clusters
from scarline.layers.grid import LONLAT, crs_of, near_longitude, project
from scarline.report.vectors import world_polygons

Measure = Callable[[NDArray, NDArray], Mapping[str, NDArray]]
"""Gives named values for some rows and columns. Each is summed over a scar, weighted by hectares."""

LONGEST_EDGE = 50  # in cells; a longer edge would take a short cut in degrees


def find_scars(burned: NDArray, areas: CellAreas, measure: Measure) -> pd.DataFrame:
    """One row for each patch: `hectares`, the sums of `measure`, and `cells`, its outline on the grid."""
    names = ["hectares", *measure(*np.empty((2, 0), int))]
    sums, parts = [np.empty((0, len(names)))], []
    found = 0
    with rasterio.Env():
        for (down, across), part in clusters(burned):
            labels, count = ndimage.label(part, CORNERS)
            total = np.zeros((count + 1, len(names)))
            for strip in strips(part.shape):
                rows, columns = np.nonzero(part[strip])
                members = labels[strip][rows, columns]
                cells = rows + down.start + strip.start, columns + across.start
                hectares = areas.of(*cells)
                for index, values in enumerate([1, *measure(*cells).values()]):
                    total[:, index] += np.bincount(members, hectares * values, count + 1)
            sums.append(total[1:])
            # Pieces that share only a corner are separate parts, which keeps each outline valid.
            corner = across.start, down.start
            for outline, _ in shapes(part.view(np.uint8), part):
                rings = [np.array(ring) for ring in outline["coordinates"]]
                parts.append((found + _label_of(rings[0], labels) - 1, [ring + corner for ring in rings]))
            found += count
    scars = pd.DataFrame(np.concatenate(sums), columns=names)
    scars["cells"] = _multipolygons(sorted(parts, key=lambda part: part[0]))
    return scars


def rank_scars(scars: pd.DataFrame, grid: GeoBox) -> pd.DataFrame:
    """Number the scars from the largest down, and add their centres and outlines in degrees."""
    scars = scars.sort_values("hectares", ascending=False, kind="stable", ignore_index=True).round(3)
    scars.insert(0, "id", np.arange(1, len(scars) + 1))
    outlines = scars["cells"].to_numpy()
    x, y = _to_degrees(shapely.get_coordinates(shapely.centroid(outlines)), grid).T
    outlines = shapely.transform(outlines, lambda cells: _to_degrees(cells, grid))
    crosses = (np.abs(shapely.bounds(outlines)[:, ::2]) > 180).any(axis=1)
    for index in np.flatnonzero(crosses):
        outlines[index] = world_polygons(outlines[index])
    return scars.assign(longitude=near_longitude(x, 0).round(5), latitude=y.round(5), geometry=outlines)


def _to_degrees(cells: NDArray, grid: GeoBox) -> NDArray:
    """Longitudes run on past the antimeridian, unbroken around the grid's middle."""
    middle = project(grid.affine @ (grid.width / 2, grid.height / 2), crs_of(grid), LONLAT)[0]
    x, y = project(grid.affine @ tuple(cells.T), crs_of(grid), LONLAT)
    return np.column_stack([near_longitude(x, near_longitude(middle, 0)), y])


def _label_of(shell: NDArray, labels: NDArray) -> int:
    """The first corner of an outline's top edge is that of a cell inside it."""
    x, y = shell.T
    top = y.min()
    return int(labels[int(top), int(x[y == top].min())])


def _multipolygons(parts: list[tuple[int, list[NDArray]]]) -> NDArray:
    if not parts:
        return np.array([], object)
    rings = [ring for _, polygon in parts for ring in polygon]
    ring_of_point = np.repeat(np.arange(len(rings)), list(map(len, rings)))
    polygon_of_ring = np.repeat(np.arange(len(parts)), [len(polygon) for _, polygon in parts])
    # Ring by ring, because GEOS would check and rebuild a whole polygon.
    lines = shapely.segmentize(
        shapely.linearrings(np.concatenate(rings), indices=ring_of_point), LONGEST_EDGE
    )
    polygons = shapely.polygons(lines, indices=polygon_of_ring)
    return shapely.multipolygons(polygons, indices=[scar for scar, _ in parts])
