"""The factors of one area, and how they are saved."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import xarray as xr
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from rasterio.crs import CRS

from scarline.factors.catalogue import FACTORS
from scarline.factors.daily import Daily
from scarline.layers import one_hot
from scarline.layers.grid import cell_size_of, crs_of, extent
from scarline.layers.weather.maps import solar_offset
from scarline.progress import Progress, silent
from scarline.report.factors_page import page_text
from scarline.report.folder import output_folder, write_json
from scarline.report.notebooks import framed_page
from scarline.report.rasters import write_raster
from scarline.sources.credits import Credit

FORMAT_VERSION = 1
# Python threads would not help: rasterio holds the interpreter's lock while it compresses.
FAST_WRITING = {"GDAL_NUM_THREADS": "ALL_CPUS", "COG_TMP_COMPRESSION": "NONE"}


@dataclass(frozen=True)
class Factors:
    """`factors["slope"]` is an `xarray.DataArray` over y and x, with NaN where there is no value."""

    layers: dict[str, xr.DataArray]
    grid: GeoBox
    ground: NDArray
    """The cells of the study: those in the area that have a height."""
    wind_from: float | None
    inputs: dict[str, str]
    notices: list[str]
    daily: Daily | None = None
    one_hot: bool = False
    credits: list[Credit] = field(default_factory=list)
    """The `text` and `url` of each source that was fetched."""

    def __getitem__(self, name: str) -> xr.DataArray:
        return self.layers[name]

    def __repr__(self) -> str:
        return f"<Factors on {self.grid.height:,} by {self.grid.width:,} cells: {', '.join(self.layers)}>"

    def _repr_html_(self) -> str:
        return framed_page("Wildfire factors", self._page(self.summary(), is_saved=False))

    def _page(self, summary: dict[str, Any], is_saved: bool = True) -> str:
        return page_text(summary, {name: layer.values for name, layer in self.layers.items()}, is_saved)

    def save(self, folder: str | os.PathLike[str], progress: Progress = silent) -> dict[str, Any]:
        """Write a GeoTIFF for each factor, `index.html` and `summary.json`, and return the summary."""
        with output_folder(folder, "factors") as fresh, rasterio.Env(**FAST_WRITING):
            for done, name in enumerate(self.layers):
                progress("Writing", done, len(self.layers))
                self._write_factor(fresh, name)
            summary = self.summary()
            if self.one_hot and "land_cover" in self.layers:
                self._write_channels(fresh / "land_cover_channels")
            if self.daily:
                self._write_days(fresh / "daily", self.daily, summary, progress)
            write_json(fresh / "summary.json", summary)
            (fresh / "index.html").write_text(self._page(summary), encoding="utf-8")
        return summary

    def summary(self) -> dict[str, Any]:
        crs = crs_of(self.grid).proj
        return {
            "format_version": FORMAT_VERSION,
            "grid": {
                "crs": crs.to_string(),
                "crs_name": crs.name,
                "cell_size_m": round(cell_size_of(self.grid), 3),
                "rows": self.grid.height,
                "columns": self.grid.width,
                "bounds": list(self.grid.boundingbox),
                "bounds_degrees": [round(side, 5) for side in extent(self.grid)],
            },
            "inputs": self.inputs,
            "wind_from": None if self.wind_from is None else round(self.wind_from, 1),
            "factors": {name: _describe(name, layer) for name, layer in self.layers.items()},
            "not_made": {
                name: {"title": factor.title, "needs": factor.needs}
                for name, factor in FACTORS.items()
                if name not in self.layers
            },
            "daily": None,
            "notices": list(self.notices),
            "credits": self.credits,
        }

    def _write(self, path: Path, values: NDArray, units: str, description: str, **more: Any) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        crs = CRS.from_wkt(crs_of(self.grid).wkt)
        write_raster(
            path, values, transform=self.grid.affine, crs=crs, units=units, description=description, **more
        )

    def _write_factor(self, folder: Path, name: str) -> None:
        layer, path, title = self.layers[name], folder / f"{name}.tif", FACTORS[name].title
        tags = {key: layer.attrs[key] for key in ("period", "credits") if key in layer.attrs}
        if name == "land_cover":
            tags |= {f"class_{code}": label for code, label in layer.classes.items()} | {
                "legend": layer.legend
            }
            codes, nodata = _as_integers(layer.values)
            self._write(path, codes, "class", title, nodata=nodata, tags=tags)
        else:
            self._write(path, layer.values, layer.units, title, tags=tags)

    def _write_channels(self, folder: Path) -> None:
        land_cover = self.layers["land_cover"]
        for code, label in land_cover.classes.items():
            channel, nodata = _as_integers(one_hot(land_cover, [code], notify=lambda _: None).values[0])
            self._write(folder / f"{code}.tif", channel, "1", label, nodata=nodata)

    def _write_days(self, folder: Path, daily: Daily, summary: dict[str, Any], progress: Progress) -> None:
        days = daily.days.strftime("%Y-%m-%d")
        unobserved: dict[str, list[str]] = {}
        for name, units, maps in daily:
            unobserved[name] = []
            for done, (day, values) in enumerate(zip(days, maps, strict=True)):
                progress(f"Daily {name}", done, len(days))
                kept = np.where(self.ground, values, np.nan).astype(np.float32)
                self._write(
                    folder / name / f"{day}.tif",
                    kept,
                    units,
                    f"{name}, {day}",
                )
                unobserved[name] += [day] * bool(np.isnan(kept).all())
            if gaps := unobserved[name]:
                summary["notices"].append(f"Daily {name} is nodata on {len(gaps)} days, the first {gaps[0]}.")
        summary["daily"] = {
            "first_day": days[0],
            "last_day": days[-1],
            "utc_offset_hours": round(solar_offset(self.grid) / 3600, 2),
            "unobserved": unobserved,
        }


def _as_integers(values: NDArray) -> tuple[NDArray, int]:
    fits_a_byte = not ((values < 0) | (values > 254)).any()
    dtype, nodata = (np.uint8, 255) if fits_a_byte else (np.int32, -9999)
    return np.nan_to_num(values, nan=nodata).astype(dtype), nodata


def _describe(name: str, layer: xr.DataArray) -> dict[str, Any]:
    facts = {
        "title": FACTORS[name].title,
        "file": f"{name}.tif",
        "units": layer.units,
        "cover": round(layer.cover, 4),
    }
    facts["period"] = layer.attrs.get("period")
    known = layer.values[~np.isnan(layer.values)]
    if name == "land_cover":
        codes, counts = np.unique(known, return_counts=True)
        facts["legend"] = layer.legend or None
        facts["classes"] = [
            {"code": int(code), "name": layer.classes[int(code)], "share": round(count / len(known), 5)}
            for code, count in zip(codes, counts, strict=True)
        ]
    elif len(known) and name != "aspect":  # bearings have no least, greatest or plain mean
        statistics = {"min": known.min(), "mean": known.mean(dtype=float), "max": known.max()}
        facts |= {statistic: float(f"{value:.6g}") for statistic, value in statistics.items()}
    return facts
