"""Land cover as classes: read without mixing codes, named, and split into one channel per class."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.errors import InputError
from scarline.layers.bands import Band, open_layer
from scarline.layers.grid import grid_of, on_grid
from scarline.layers.legends import LEGENDS
from scarline.layers.notices import Notify, warn
from scarline.layers.paths import SomePath
from scarline.layers.rasters import physical_values, read_bands
from scarline.locations import location
from scarline.progress import Progress, silent

USUAL_NAMES = {"lccs_class", "map", "land_cover", "landcover"}
MAX_CLASSES = 1000
_PRODUCT_MARKS = {"worldcover": r"world.?cover", "cci": r"esa.?cci|c3s.lc|lccs|(?<![a-z])cci(?![a-z])"}


def read_land_cover(
    path: SomePath,
    grid: GeoBox,
    *,
    legend: str | None = None,
    nearest: bool = False,
    notify: Notify = warn,
    progress: Progress = silent,
) -> xr.DataArray:
    """Read class codes onto `grid`: the commonest in each cell, or the nearest.

    `attrs["classes"]` names the codes present. `legend` is "worldcover" or "cci"; by default it is known from
    the file's name or tags, never from its codes, which mean different things in different products.
    """
    path = location(path)
    bands = open_layer(path, USUAL_NAMES)
    product = legend.lower() if legend else _product_of(bands[0])
    if product and product not in LEGENDS:
        raise InputError(f"There is no legend {legend!r}. Use {' or '.join(LEGENDS)}.")
    decode = partial(_codes, zero_is_missing=product is not None, notify=notify)
    values = read_bands(path, bands, grid, "nearest" if nearest else "classes", decode, progress)
    layer = on_grid(values, grid, units="class")
    codes = codes_in(layer)
    if len(codes) > MAX_CLASSES:
        raise InputError(
            f"{path} has {len(codes):,} different values, too many for classes. Is it land cover?"
        )
    if product and (strangers := [code for code in codes if code not in LEGENDS[product]]):
        finding = f"{bands[0].path.name} has the code {strangers[0]}, which the {product} legend lacks"
        if legend:
            raise InputError(f"{finding}. Leave out --legend, or give a map of that product.")
        notify(f"{finding}, so its classes are not named.")
        product = None
    names = LEGENDS[product] if product else {}
    return layer.assign_attrs(legend=product or "", classes={c: names.get(c, f"Class {c}") for c in codes})


def codes_in(land_cover: xr.DataArray) -> list[int]:
    values = pd.unique(land_cover.values.ravel())
    return sorted(int(value) for value in values[~np.isnan(values)])


def one_hot(
    land_cover: xr.DataArray, codes: Sequence[int] | None = None, *, notify: Notify = warn
) -> xr.DataArray:
    """One channel of 0 and 1 for each of `codes`, by default those present. Missing cells stay missing.

    Pass the codes that a model was trained on, to learn of classes that it has never seen.
    """
    present = codes_in(land_cover)
    codes = present if codes is None else list(codes)
    if unseen := [code for code in present if code not in codes]:
        share = np.isin(land_cover.values, unseen).sum() / int(land_cover.count())
        notify(f"Land cover classes {', '.join(map(str, unseen))} ({share:.1%} of the area) have no channel.")
    channels = (land_cover.values == np.array(codes)[:, None, None]).astype(np.float32)
    channels[:, np.isnan(land_cover.values)] = np.nan
    return on_grid(channels, grid_of(land_cover), units="1", code=codes)


def _product_of(band: Band) -> str | None:
    text = " ".join([band.label, *band.tags.values()]).lower()
    return next((product for product, mark in _PRODUCT_MARKS.items() if re.search(mark, text)), None)


def _codes(band: Band, stored: NDArray, zero_is_missing: bool, notify: Notify) -> NDArray:
    codes = physical_values(
        band, stored, notify, fills=[255] if zero_is_missing or band.dtype == np.uint8 else []
    )
    if band.dtype.kind == "f" and (fractional := np.abs(codes - codes.round()) > 0).any():
        raise InputError(
            f"{band.path} holds {codes[fractional][0]:g}, which is not a class code. If the map was "
            "resampled by "
            "averaging or interpolation, give the original instead."
        )
    if zero_is_missing:
        codes[codes == 0] = np.nan
    return codes
