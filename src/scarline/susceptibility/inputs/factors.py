"""Open folders of factor rasters, on any grids."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.layers.bands import RASTER_SUFFIXES, Band, open_bands
from scarline.layers.notices import Notify
from scarline.layers.paths import is_zarr, label_of, split_source
from scarline.layers.rasters import physical_values
from scarline.layers.resampling import resample
from scarline.layers.units import CHOICES, find_unit
from scarline.locations import Url
from scarline.susceptibility.encoding import Factor
from scarline.susceptibility.inputs.names import Choices, is_land_cover, names_one_of, plain_name
from scarline.tables import key

NINES = 9999, 99999
"""Fill values that files leave undeclared, beside those that every layer is cleared of."""


@dataclass(frozen=True)
class FactorRaster:
    factor: Factor
    band: Band
    year: int | None

    @property
    def class_names(self) -> dict[float, str]:
        tags = {name.removeprefix("class_"): label for name, label in self.band.tags.items()}
        return {float(code): label for code, label in tags.items() if code.isdecimal()}

    @property
    def _fills(self) -> Sequence[float]:
        if self.factor.kind == "continuous":
            return ()  # a distance may well be 9999, so screening looks at how often it is
        return (255,) if self.factor.kind == "classes" and self.band.dtype == np.uint8 else NINES

    def read(self, grid: GeoBox, notify: Notify = lambda _: None) -> NDArray:
        def decode(band: Band, stored: NDArray) -> NDArray:
            values = physical_values(band, stored, notify, self._fills)
            if self.factor.kind == "bearings":
                values[values == -1] = np.nan  # how ArcGIS marks level ground
            return values

        return resample([self.band.tile(decode)], grid, self.factor.kind)


def open_factors(given: Any, choices: Choices) -> list[FactorRaster]:
    """Open folders, rasters, the result of `derive_factors`, or a mapping of names to rasters or layers."""
    bands: dict[str, tuple[str, Band]] = {}
    for name, band in _named_bands(given):
        if twin := bands.get(plain_name(name)):
            raise InputError(
                f"{twin[1].path} and {band.path} are both a factor named {name}. Rename or remove one."
            )
        bands[plain_name(name)] = name, band
    choices.check([name for name, _ in bands.values()])
    rasters = []
    for _, (name, band) in sorted(bands.items()):
        if not names_one_of(name, choices.exclude):
            units = band.units or ""
            factor = Factor(name, choices.kind(name, units), units, band.tags.get("legend", ""))
            rasters.append(FactorRaster(factor, band, choices.year(name, band.tags.get("period", ""))))
    if not rasters:
        raise InputError("No factor is left. Give --factors a folder of rasters, and exclude fewer of them.")
    return rasters


def match_factors(
    wanted: Sequence[Factor], rasters: list[FactorRaster], notify: Notify
) -> list[FactorRaster]:
    """The raster for each factor of a saved model, to be read as the model read its own."""
    by_name, matched = {plain_name(raster.factor.name): raster for raster in rasters}, []
    if missing := [factor.name for factor in wanted if plain_name(factor.name) not in by_name]:
        raise InputError(
            f"The model needs a factor named {' and one named '.join(missing)}, and the factors are "
            f"{', '.join(each.factor.name for each in rasters)}. Add or rename rasters to match."
        )
    for factor in wanted:
        raster = by_name[plain_name(factor.name)]
        ours, theirs = factor.legend, raster.factor.legend
        if ours == "text" or (ours and theirs and ours != theirs):
            raise InputError(
                f"The model learned {factor.name} as {ours} classes, and the codes of {raster.band.path} "
                "mean other things. Give a map with the same legend, or train a model on this one."
            )
        if is_land_cover(factor.name) and ours != theirs:
            notify(f"The codes of {factor.name} are taken to mean what they meant in training.")
        matched.append(replace(raster, factor=factor, band=_in_units_of(factor, raster.band, notify)))
    return matched


def _in_units_of(factor: Factor, band: Band, notify: Notify) -> Band:
    if factor.kind == "classes" or not factor.units or not band.units or key(factor.units) == key(band.units):
        return band
    for dimension in CHOICES:
        wanted, given = find_unit(factor.units, dimension), find_unit(band.units, dimension)
        if wanted and given and wanted.seconds == given.seconds:
            if wanted != given:
                notify(f"{factor.name} was converted from {band.units} to the model's {factor.units}.")
            return replace(
                band,
                scale=band.scale * given.scale / wanted.scale,
                offset=(band.offset * given.scale + given.offset - wanted.offset) / wanted.scale,
            )
    raise InputError(
        f"The model learned {factor.name} in {factor.units}, and {band.path} is in {band.units}. Convert it; "
        f"or if those are the same, relabel it with `gdal_edit -units '{factor.units}'`."
    )


def rasters_in(folder: Path) -> list[Path]:
    """Only those at the top: below them, `scarline factors` keeps daily maps and channels."""
    return sorted(
        file
        for file in folder.iterdir()
        if file.suffix.lower() in RASTER_SUFFIXES and file.is_file() and not file.name.startswith(".")
    )


def layer_band(name: str, layer: xr.DataArray) -> Band:
    """A layer in memory, as if it were a file."""
    layer = layer.squeeze()
    if layer.ndim != 2 or layer.rio.crs is None:
        raise InputError(f"{name} is not one map with a coordinate system. Set one with `.rio.write_crs`.")
    values = layer.transpose(layer.rio.y_dim, layer.rio.x_dim).values.astype(np.float32)
    values[np.isinf(values) | (values == layer.rio.nodata)] = np.nan
    grid = GeoBox(values.shape, layer.rio.transform(recalc=True), layer.rio.crs.to_wkt())
    tags = {tag: str(layer.attrs[tag]) for tag in ("period", "legend", "data") if tag in layer.attrs}
    tags |= {f"class_{code}": label for code, label in layer.attrs.get("classes", {}).items()}
    return Band(
        Path(name), "", grid, values.dtype, partial(_cut, values), units=layer.attrs.get("units"), tags=tags
    )


def _cut(values: NDArray, rows: slice, columns: slice) -> NDArray:
    return values[rows, columns].copy()


def _named_bands(given: Any) -> Iterator[tuple[str, Band]]:
    given = getattr(given, "layers", given)
    if isinstance(given, Mapping):
        for name, layer in given.items():
            if isinstance(layer, xr.DataArray):
                yield name, layer_band(name, layer)
            else:
                yield from ((name, band) for _, band in _named_bands(layer))
    elif isinstance(given, str | os.PathLike):
        place, part = split_source(given)
        is_folder = isinstance(place, Path) and place.is_dir() and not is_zarr(place)
        files: Sequence[Path | Url] = rasters_in(Path(place)) if is_folder else [place]
        if not files:
            raise InputError(f"{given} holds no rasters at its top. Give the folder that holds the factors.")
        for file in files:
            whole = os.fspath(file.absolute() if isinstance(file, Path) else file)  # workers start elsewhere
            bands, stem = open_bands(f"{whole}#{part}" if part else whole)[0], label_of(file).stem
            for number, band in enumerate(bands, 1):
                alone = len(bands) == 1 and not part
                yield stem if alone else band.name or f"{stem}_{part or number}", band
    elif isinstance(given, xr.DataArray) and given.name:
        yield str(given.name), layer_band(str(given.name), given)
    elif isinstance(given, Iterable) and not isinstance(given, xr.DataArray):
        for each in given:
            yield from _named_bands(each)
    else:
        raise InputError(
            f"A factor cannot be read from a nameless {type(given).__name__}. Give a folder, or a mapping of "
            "names to layers."
        )
