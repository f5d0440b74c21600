"""Tables whose rows are places: stations, or settlements."""

from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from odc.geo.crs import CRS

from scarline.errors import InputError
from scarline.layers.grid import LONLAT, project
from scarline.tables import Table, key, read_sheets, read_text_table
from scarline.tables.files import TEXT, WORKBOOKS, IsHeader

TABLES = TEXT | WORKBOOKS
POINT_FILES = {".gpkg", ".shp", ".geojson", ".json", ".fgb"}
POSITION_NAMES = {
    "longitude": {"longitude", "lon", "long", "lng", "longitud", "londd", "londeg", "decimallongitude"},
    "latitude": {"latitude", "lat", "latitud", "latdd", "latdeg", "decimallatitude"},
    "x": {"x", "easting", "utmx", "xutm", "xcoord", "pointx"},
    "y": {"y", "northing", "utmy", "yutm", "ycoord", "pointy"},
}


def is_table(path: Path) -> bool:
    return Path(path.name.lower().removesuffix(".gz")).suffix in TABLES


def read_tables(path: Path, is_header: IsHeader) -> list[Table]:
    if path.suffix.lower() in WORKBOOKS:
        return read_sheets(path, is_header)
    if path.suffix.lower() in POINT_FILES:
        from scarline.layers.vectors import attribute_table

        return [attribute_table(path)]
    return [read_text_table(path, is_header)]


def position_columns(
    names: Iterable[Hashable], given: Mapping[str, str] = {}
) -> tuple[Hashable, Hashable] | None:
    """The columns that hold longitude and latitude, or else x and y."""
    names = list(names)

    def find(meaning: str) -> Hashable | None:
        wanted = {key(given[meaning])} if meaning in given else POSITION_NAMES[meaning]
        return next((name for name in names if key(name) in wanted), None)

    pairs = [(find("longitude"), find("latitude")), (find("x"), find("y"))]
    return next((pair for pair in pairs if None not in pair), None)


def read_positions(table: Table, columns: tuple[Hashable, Hashable], crs: CRS | None) -> NDArray:
    """Longitude and latitude of each row. `crs` is that of coordinates too large to be degrees."""
    x, y = (table.numbers(column) for column in columns)
    wrong = (np.abs(y) > 90) | (x < -180) | (x > 360)
    in_degrees = key(columns[1]) in POSITION_NAMES["latitude"] or wrong.sum() < np.isfinite(x + y).sum() / 2
    if in_degrees:
        for row in np.flatnonzero(wrong):
            table.fail(
                table.rows.index[row],
                f"longitude {x[row]:g}, latitude {y[row]:g} is impossible. Correct it, or exchange the two "
                "column names if they are swapped.",
            )
        return np.array([x, y])
    if crs is None:
        raise InputError(
            f"{table.source} has {columns[0]} and {columns[1]} that are not degrees. "
            "Give their coordinate system, as in --table-crs EPSG:25831."
        )
    return project([x, y], crs, LONLAT)
