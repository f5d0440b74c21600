"""Read station tables into reports: where each row is, then when, then what."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scarline.errors import InputError
from scarline.layers.grid import metres_between
from scarline.layers.places import position_columns, read_positions, read_tables
from scarline.layers.weather.columns import label_columns, measured_columns
from scarline.layers.weather.open_meteo import read_open_meteo
from scarline.layers.weather.reports import Reports, TableOptions
from scarline.layers.weather.station_times import add_times, label_days
from scarline.layers.weather.station_values import add_variables
from scarline.tables import NoHeaderError, Table, key

SUMMARY_ROW = r"\s*(grand )?(totals?|sum|mean|average)\W*"
ONE_PLACE_M = 50_000


def read_reports(paths: Sequence[Path], options: TableOptions) -> list[Reports]:
    """Read tables of weather. A table with positions and no weather says where the others' stations are."""
    given = options.columns

    def is_header(names: Sequence[str]) -> bool:
        labelled = label_columns(names, given, "station") or label_columns(names, given, "timestamp")
        return bool(position_columns(names, given) or (labelled and measured_columns(names, given)))

    try:
        exports = {path: read_open_meteo(path) for path in paths}
        tables = [
            table
            for path, export in exports.items()
            for table in ([export] if export else read_tables(path, is_header))
        ]
    except NoHeaderError as error:
        raise InputError(
            f"{error} A station table needs longitude, latitude and weather, such as temperature_c. Name "
            "columns with --column longitude=NAME, or give a second table with the stations' positions."
        ) from error
    for meaning, name in given.items():
        if not any(key(name) == key(column) for table in tables for column in table.rows):
            raise InputError(f"{tables[0].source} has no column {name!r} for {meaning}. Check --column.")
    weather = [table for table in tables if measured_columns(table.rows, given)]
    if not weather:
        raise InputError(
            f"{tables[0].source} has no weather among its columns "
            f"({', '.join(map(str, tables[0].rows))}). Name "
            "them like temperature_c, rainfall_mm and wind_speed_ms, or with --column temperature=NAME."
        )
    lists = [table for table in tables if not any(table is other for other in weather)]
    return [_read(table, lists, options) for table in weather]


def _read(table: Table, lists: Sequence[Table], options: TableOptions) -> Reports:
    is_summary = table.rows.iloc[:, 0].astype(str).str.fullmatch(SUMMARY_ROW, case=False)
    table = replace(table, rows=table.rows[~is_summary])
    if table.rows.empty:
        raise InputError(f"{table.source} has a header and no rows. Download or export it again.")
    longitude, latitude = _positions(table, lists, options)
    reports = Reports(pd.DataFrame({"longitude": longitude, "latitude": latitude}, table.rows.index))
    add_times(reports, table, options)
    add_variables(reports, table, options)
    rows = reports.rows
    placed = np.isfinite(rows.filter(["longitude", "latitude", "time"])).all(axis="columns")
    if not placed.any():
        raise InputError(f"{table.source} has no row with both a position and a time. Fill those columns in.")
    if not placed.all():
        options.notify(
            f"{table.source}: {(~placed).sum():,} rows without a position or a time were left out, the first "
            f"at {table.row_word} {(~placed).idxmax()}."
        )
    reports.rows = rows = rows[placed]
    if "time" in rows:
        _settle_roaming_point(rows)
        label_days(reports)
    return reports


def _names(table: Table, column: Hashable) -> pd.Series:
    codes, text = table.text(column)
    # A spreadsheet turns the station 007 into 7, and pandas turns it into 7.0 beside a blank.
    text = text.str.casefold().str.replace(r"^0+(?=\d+$)|\.0$", "", regex=True)
    return pd.Series(text.mask(text == "").to_numpy()[codes], table.rows.index)


def _positions(table: Table, lists: Sequence[Table], options: TableOptions) -> NDArray:
    if columns := position_columns(table.rows, options.columns):
        return read_positions(table, columns, options.crs)
    best, matched = None, 0
    for stations in lists:
        if not (columns := position_columns(stations.rows, options.columns)):
            continue
        places = read_positions(stations, columns, options.crs)
        for ours in label_columns(table.rows, options.columns, "station"):
            for theirs in stations.rows.columns.difference(columns):
                known = pd.DataFrame(places.T, _names(stations, theirs))
                known = known[known.index.notna() & ~known.index.duplicated()]
                found = known.reindex(_names(table, ours)).to_numpy().T
                if (count := np.isfinite(found[0]).sum()) > matched:
                    best, matched = found, count
    if best is None:
        finding = f"none of its stations is in {lists[0].source}" if lists else "no longitude and latitude"
        raise InputError(
            f"{table.source} does not say where its stations are: {finding}. Add those columns, or give "
            "--stations again with a table of each station's name, longitude and latitude."
        )
    return best


def _settle_roaming_point(rows: pd.DataFrame) -> None:
    """Weather taken at one point that follows a fire is one record, not many short ones."""
    middle = rows[["longitude", "latitude"]].median()
    moves = (
        rows.sort_values("time", kind="stable")[["longitude", "latitude"]].diff().ne(0).any(axis="columns")
    )
    apart = metres_between(rows[["longitude", "latitude"]].to_numpy().T, middle.to_numpy()[:, None])
    if (
        moves.mean() < 0.2
        and rows["time"].nunique() > 0.9 * len(rows)
        and np.quantile(apart, 0.9) < ONE_PLACE_M
    ):
        rows["longitude"], rows["latitude"] = middle
