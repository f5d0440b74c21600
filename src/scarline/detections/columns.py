"""Turn one table, as its provider wrote it, into scarline's columns."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from scarline.detections import names
from scarline.errors import InputError
from scarline.tables import DateOrder, Table, read_times

SOUTHERN_LIMIT = -60  # nothing burns in Antarctica
MODIS_PIXEL_KM = 1.0  # VIIRS pixels reach 0.8 km, and MODIS pixels start at 1 km
FIRST_DETECTIONS = pd.Timestamp("1995-01-01", tz="UTC")


def standardise(table: Table, columns: Mapping[str, str], date_order: DateOrder | None) -> pd.DataFrame:
    found = names.find_columns(table.rows, columns)
    if not {"latitude", "longitude"} <= set(found):
        raise _missing(table, "latitude and longitude", "--column latitude=NAME --column longitude=NAME")
    latitude, longitude = _positions(table, found)
    measured = {name: _measurement(table, found.get(name)) for name in ("frp", "brightness", "scan", "track")}
    satellite = _satellites(table, found, measured["scan"])
    for name in ("scan", "track"):
        measured[name][satellite == "Landsat"] = np.nan  # Landsat files hold pixel indices here
    blank = pd.Categorical(np.full(len(latitude), np.nan))
    confidence = (
        table.convert(found["confidence"], names.confidence_level) if "confidence" in found else blank
    )
    flagged = table.convert(found["type"], names.is_fixed_type) if "type" in found else blank
    return pd.DataFrame(
        {
            "time": _times(table, found, date_order),
            "latitude": latitude,
            "longitude": longitude,
            "satellite": satellite,
            **measured,
            "confidence": confidence.set_categories(["low", "nominal", "high"]),
            "flagged": flagged.isin([True]),
        }
    )


def _missing(table: Table, what: str, option: str) -> InputError:
    has = ", ".join(map(str, table.rows.columns[:20])) or "none"
    return InputError(
        f"{table.source} has no column for {what}; its columns are {has}. Name it with {option}."
    )


def _positions(table: Table, found: dict[str, Hashable]) -> tuple[np.ndarray, np.ndarray]:
    latitude, longitude = table.numbers(found["latitude"]), table.numbers(found["longitude"])
    impossible = (abs(latitude) > 90) | (longitude < -180) | (longitude > 360)
    antarctic = latitude < SOUTHERN_LIMIT
    if impossible.any() or antarctic.sum() > len(latitude) / 2:
        row = int(np.argmax(impossible if impossible.any() else antarctic))
        place = f"latitude {latitude[row]:g}, longitude {longitude[row]:g}"
        place += " is impossible." if impossible.any() else " is in Antarctica."
        swapped = not ((abs(longitude) > 90) | (abs(latitude) > 180)).any()
        swapped &= (impossible | antarctic).mean() > 0.2
        table.fail(
            table.rows.index[row],
            f"{place} Latitude and longitude look swapped; exchange the two column names."
            if swapped
            else f"{place} Coordinates must be decimal degrees, within ±90 and ±180; correct or remove it.",
        )
    return latitude, np.where(longitude >= 180, (longitude - 360).round(9), longitude)


def _measurement(table: Table, column: Hashable | None) -> np.ndarray:
    if column is None:
        return np.full(len(table.rows), np.nan, np.float32)
    values = table.numbers(column)
    return np.where((values >= 0) & (values < 1e6), values, np.nan).astype(np.float32)  # -999 marks a gap


def _satellites(table: Table, found: dict[str, Hashable], scan: np.ndarray) -> pd.Categorical:
    satellite = pd.Categorical(np.full(len(scan), np.nan), names.SATELLITES)
    for meaning in ("satellite", "sensor"):
        if meaning in found and (unnamed := satellite.isna()).any():
            named = table.convert(found[meaning], names.satellite_name).set_categories(names.SATELLITES)
            satellite[unnamed] = named[unnamed]
    satellite[satellite.isna() & (scan >= MODIS_PIXEL_KM)] = "MODIS"
    return satellite.fillna("VIIRS")


def _times(table: Table, found: dict[str, Hashable], order: DateOrder | None) -> pd.DatetimeIndex:
    if "date" in found and "time" in found:
        times = read_times(table, found["date"], found["time"], order)
    elif whole := [found[name] for name in ("timestamp", "date", "time") if name in found]:
        times = read_times(table, whole[0], order=order)
        if len(known := times.dropna()) and (known == known.floor("D")).all():
            raise _missing(table, "the time of day", "--column time=NAME")
    else:
        raise _missing(table, "the date and time", "--column date=NAME --column time=NAME")
    for row in np.flatnonzero(times < FIRST_DETECTIONS):
        table.fail(table.rows.index[row], f"{times[row]:%Y-%m-%d} is before the satellites flew. Correct it.")
    return times
