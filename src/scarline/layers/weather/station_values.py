"""The measurements of a station table, in standard units."""

import re
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scarline.layers.units import Unit, find_unit
from scarline.layers.weather.columns import EXTREMES, Column, measured_columns
from scarline.layers.weather.reports import Reports, TableOptions
from scarline.layers.weather.variables import VARIABLES, impossible_values
from scarline.layers.weather.wind import wind_components
from scarline.tables import Table, key

MISSING_WORDS = frozenset({"m", "mm", "missing", "--", "---", "*", "vrb", "var", "calm"})
MISSING_CODES = (-9999, -999, -999.9, -99, -99.9, 999.9, 9999, 9999.9, 99999)
TRACE_WORDS = frozenset({"t", "tr", "trace"})

# West, south, east, north around the United States, where unlabelled weather may be in Fahrenheit and inches.
UNITED_STATES = [(-125, 24, -66, 49.5), (-180, 51, -129, 72), (-161, 18, -154, 23), (-68, 17, -64, 19)]


def add_variables(reports: Reports, table: Table, options: TableOptions) -> None:
    columns = measured_columns(table.rows, options.columns)
    if "temperature" in columns or not EXTREMES.keys() <= columns.keys():
        columns = {meaning: column for meaning, column in columns.items() if meaning not in EXTREMES}
    written = {meaning: _numbers(table, meaning, column.name) for meaning, column in columns.items()}
    rows = reports.rows
    in_us = np.any(
        [
            ((rows["longitude"] - west) % 360 < east - west) & rows["latitude"].between(south, north)
            for west, south, east, north in UNITED_STATES
        ],
        axis=0,
    )
    is_metric = _is_metric(columns, written, options, in_us.any())
    for meaning, column in columns.items():
        name, values = EXTREMES.get(meaning, meaning), written[meaning]
        if np.isnan(values).all():
            continue
        unit = (
            options.units.get(name)
            or column.unit
            or _evident_unit(table, name, column, values, is_metric, options)
        )
        if unit is None:
            reports.problems[name] = column.name
            continue
        values = values * unit.scale + unit.offset
        wrong = (values < VARIABLES[name].lowest) | (values > VARIABLES[name].highest)
        if wrong.sum() > np.isfinite(values).sum() / 2:
            reports.problems[name] = impossible_values(table.source, column.name, name, values[wrong][0])
            continue
        if wrong.any():
            options.notify(
                f"{table.source}: impossible values of {column.name} were left out ({wrong.sum():,} in all), "
                f"such as {written[meaning][wrong][0]:g} at {table.row_word} {rows.index[wrong][0]}."
            )
        rows[meaning] = np.where(wrong, np.nan, values)
        if unit.seconds:
            reports.rates[name] = unit.seconds
    if EXTREMES.keys() <= set(rows):
        rows["temperature"] = sum(rows.pop(meaning) for meaning in EXTREMES) / 2
    if "rainfall" in rows and key(columns["rainfall"].name) in ("p01i", "p01m"):
        reports.running_rain = True
        rows["rainfall"] = rows["rainfall"].where(in_us)  # elsewhere the service writes 0 for want of data
    _add_wind(reports)


def _add_wind(reports: Reports) -> None:
    rows = reports.rows
    if {"wind_east", "wind_north"} <= set(rows):
        rows["wind_speed"] = rows.get("wind_speed", np.hypot(rows["wind_east"], rows["wind_north"]))
    elif {"wind_speed", "wind_from"} <= set(rows):
        rows["wind_east"], rows["wind_north"] = wind_components(rows["wind_speed"], rows["wind_from"])
    elif "wind_from" in rows:
        rows["heading_east"], rows["heading_north"] = wind_components(1, rows["wind_from"])
    reports.rows = rows.drop(columns="wind_from", errors="ignore")


def _numbers(table: Table, meaning: str, column: Hashable) -> NDArray:
    words: dict[str, float] = {}
    if meaning == "rainfall":
        words = dict.fromkeys(TRACE_WORDS, 0)
    elif meaning == "wind_speed":
        words = {"calm": 0}
    elif meaning == "wind_from":
        points = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw"
        words = {point: index * 22.5 for index, point in enumerate(points.split())}
    values = table.numbers(column, MISSING_WORDS.union(words))
    values[np.isin(values, MISSING_CODES)] = np.nan
    if words and not pd.api.types.is_numeric_dtype(table.rows[column]):
        codes, text = table.text(column)
        values = np.where(np.isnan(values), text.str.casefold().map(words).to_numpy(float)[codes], values)
    return values


def _is_metric(
    columns: Mapping[str, Column], written: Mapping[str, NDArray], options: TableOptions, in_us: bool
) -> bool:
    """Whether unlabelled temperature and rain can only be Celsius and millimetres."""
    stated = [options.units.get(meaning) or column.unit for meaning, column in columns.items()]
    customary = [find_unit("F", "temperature"), find_unit("in", "depth")]
    temperatures = np.concatenate(
        [[]] + [written[name] for name in ("temperature", *EXTREMES) if name in written]
    )
    too_hot = ((temperatures > 50) & (temperatures < 150)).sum() > 0.01 * np.isfinite(temperatures).sum()
    if too_hot or any(unit in customary for unit in stated):
        return False
    # Hardly anywhere has 200 inches of rain, even in a year.
    return not in_us or bool((written.get("rainfall", np.zeros(1)) > 200).any())


def _evident_unit(
    table: Table, name: str, column: Column, values: NDArray, is_metric: bool, options: TableOptions
) -> Unit | None:
    """The unit of an unlabelled column, where only one is possible. That is never so for a speed."""
    dimension = VARIABLES[name].dimension
    if dimension == "bearing":
        return Unit(1)
    if dimension == "percent":
        return Unit(1) if np.nanmax(values) > 1 else None
    if re.search(r"[(\[].*(\d|tenth)", str(column.name), re.IGNORECASE):
        return None  # a scaled unit, such as 0.1 mm
    if dimension == "depth" and 0 < np.nanmax(values) < 1:
        return None  # as likely metres or inches
    if dimension == "temperature" and 230 < np.nanmin(values) < np.nanmax(values) + 1 < 330:
        text = "Kelvin"
    elif dimension in ("temperature", "depth") and is_metric:
        text = "Celsius" if dimension == "temperature" else "mm"
    else:
        return None
    options.notify(
        f"{table.source} does not state the unit of {column.name}; from its values and place, it was read "
        f"as {text}."
    )
    return find_unit(text, dimension)
