"""Read an earlier forecast back from its folder."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
import shapely
from affine import Affine
from rasterio.errors import RasterioError

from scarline.detections import sphere
from scarline.detections.fires import FRONT_LINK_M, LARGE_ACTIVE_H
from scarline.detections.overpasses import HOUR
from scarline.errors import InputError
from scarline.layers.vectors import layer_names, open_named
from scarline.locations import SomePath
from scarline.spread.outlook import SUMMARY_VERSION
from scarline.spread.situation import Situation

_ID = re.compile(r"[0-9][0-9A-Za-z._]{1,40}")  # ids become file names again


@dataclass(frozen=True)
class Previous:
    folder: Path
    as_of: pd.Timestamp
    satellites: list[str]
    fires: pd.DataFrame
    """`id`, `latitude` and `longitude`."""
    areas: pd.DataFrame
    """`fire_id`, `probability` and `geometry`: where the map was at least that high."""
    fronts: pd.DataFrame | None
    """Its recent detections: `fire` (a row of `fires`), `latitude`, `longitude` and `last_day`."""

    def probability(self, fire: int) -> tuple[np.ndarray, Affine]:
        path = self.folder / "fires" / f"{self.fires['id'][fire]}.tif"
        try:
            with rasterio.open(path, driver="GTiff") as raster:
                return np.nan_to_num(raster.read(1)), raster.transform
        except RasterioError as error:
            raise InputError(f"{path} is missing or damaged. Restore it, or leave out --previous.") from error


def read_previous(folder: SomePath) -> Previous:
    folder = Path(folder)
    if not (folder / "forecast.gpkg").is_file():
        raise InputError(f"{folder} holds no forecast. Give --previous the --out folder of an earlier one.")
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
        if summary["format_version"] > SUMMARY_VERSION:
            raise InputError(f"{folder} was written by a newer scarline. Upgrade scarline to read it.")
        fires = pd.DataFrame(summary["fires"], columns=["id", "latitude", "longitude"])
        if not (
            all(map(_ID.fullmatch, fires["id"])) and fires["id"].is_unique and fires.notna().all(axis=None)
        ):
            raise ValueError("fires")
        package, fronts = folder / "forecast.gpkg", None
        if "detections" in layer_names(package):
            groups = _layer(package, "detections")
            points, group = shapely.get_coordinates(groups["geometry"], return_index=True)
            fronts = pd.DataFrame(points, columns=["longitude", "latitude"]).assign(
                fire=groups["fire_id"].map(pd.Series(fires.index, fires["id"])).astype(int).to_numpy()[group],
                last_day=groups["within_hours"].to_numpy()[group] <= 24,
            )
        as_of = pd.Timestamp(summary["as_of"]).tz_convert("UTC")
        fires = fires.astype({"latitude": float, "longitude": float})
        return Previous(
            folder, as_of, list(summary["satellites"]), fires, _layer(package, "forecast"), fronts
        )
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"The forecast in {folder} is damaged. Restore it, or leave out --previous."
        ) from error


def fronts_of(previous: Previous, situation: Situation) -> pd.DataFrame:
    """Forecasts of release 0.1 did not store their fronts, so those are found again in today's detections."""
    if previous.fronts is not None:
        return previous.fronts
    centres = previous.fires[["longitude", "latitude"]].assign(fire=previous.fires.index, last_day=False)
    if centres.empty:
        return centres
    corners, area = shapely.get_coordinates(previous.areas["geometry"], return_index=True)
    marks = np.vstack([centres[["longitude", "latitude"]], corners])
    owner = np.append(
        centres["fire"], pd.Index(previous.fires["id"]).get_indexer(previous.areas["fire_id"])[area]
    )
    age_h = situation.age_h - (situation.history.as_of - previous.as_of) / HOUR
    rows = np.flatnonzero((age_h >= 0) & (age_h < LARGE_ACTIVE_H))
    metres, mark = sphere.tree(sphere.to_points(*marks.T[::-1])).query(situation.points[rows])
    found = pd.DataFrame({"longitude": situation.longitude[rows], "latitude": situation.latitude[rows]})
    found = found.assign(fire=owner[mark], last_day=age_h[rows] < 24)[metres < FRONT_LINK_M]
    return pd.concat([found, centres[~centres["fire"].isin(found["fire"])]], ignore_index=True)


def _layer(package: Path, name: str) -> pd.DataFrame:
    shapes, fields = open_named(package, name).features()
    return pd.DataFrame(fields).assign(geometry=shapes)
