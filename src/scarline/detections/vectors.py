"""Read point layers from GIS files."""

import html
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import pyproj
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from scarline.detections.names import find_columns
from scarline.errors import InputError
from scarline.locations import require_plain_vector_path
from scarline.tables import Table, key


def read_layers(path: Path, source: str, columns: Mapping[str, str]) -> Iterator[Table]:
    require_plain_vector_path(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            layers = [
                pyogrio.raw.read(path, layer=index, force_2d=True, datetime_as_string=True)
                for index in range(len(pyogrio.list_layers(path)))
            ]
    except (DataSourceError, DataLayerError, UnicodeDecodeError) as error:
        reason = str(error).replace(str(path), source).split(";")[0]
        raise InputError(f"Cannot read {source}: {reason} Check that the file is whole.") from error
    for meta, _, geometry, values in layers:
        rows = pd.DataFrame(dict(zip(meta["fields"], values, strict=True)))
        if path.suffix.lower() == ".kml":
            rows = _with_description_fields(rows.dropna(axis="columns", how="all"))
        if geometry is not None and len(geometry):
            rows = _with_positions(
                rows, shapely.from_wkb(geometry, on_invalid="ignore"), meta["crs"], columns
            )
        rows.index += 1
        yield Table(source, rows, "feature")


def _with_positions(
    rows: pd.DataFrame, shapes: np.ndarray, crs: str | None, columns: Mapping[str, str]
) -> pd.DataFrame:
    found = find_columns(rows, columns)
    named = [found[name] for name in ("latitude", "longitude") if name in found]
    # Points are often more precise than the fields; footprints are not.
    if len(named) == 2 and (crs is None or (shapely.get_dimensions(shapes) != 0).any()):
        return rows
    centres = shapely.bounds(shapely.centroid(shapes))
    x, y = centres[:, 0], centres[:, 1]
    if crs not in (None, "EPSG:4326"):
        x, y = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(x, y)
    return rows.drop(columns=named).reindex(range(len(x))).assign(latitude=y, longitude=x)


def _with_description_fields(rows: pd.DataFrame) -> pd.DataFrame:
    """FIRMS KML files keep every field in the HTML of the description, as 'name: value' lines."""
    for column in [name for name in rows if key(name) == "description"]:
        described = pd.DataFrame([_fields(text) for text in rows[column].fillna("")])
        rows = described.join(rows.drop(columns=described.columns, errors="ignore"))
    return rows


def _fields(description: str) -> dict[str, str]:
    text = re.sub(r":?\s*</t[dh]>\s*<td[^>]*>", ":", description, flags=re.IGNORECASE)
    text = re.sub(r"<(br|/tr|/p)[^>]*>", "\n", text, flags=re.IGNORECASE)
    lines = html.unescape(re.sub(r"<[^>]*>", "", text)).splitlines()
    return {
        name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines) if value
    }
