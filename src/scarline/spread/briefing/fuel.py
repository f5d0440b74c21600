"""Leave ground that cannot burn out of the maps.

Towns and fields always stay in, although fuel models call them non-burnable: fire does run through them.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from scarline.errors import InputError
from scarline.layers.grid import ground_steps
from scarline.layers.land_cover import _PRODUCT_MARKS, USUAL_NAMES
from scarline.layers.legends import CCI, WORLDCOVER
from scarline.layers.notices import Notify
from scarline.locations import SomePath
from scarline.spread.briefing.rasters import FireRaster
from scarline.spread.fire_map import FireMap
from scarline.spread.situation import ActiveFire

PARTS = 3
MOST_OF_A_CELL = 0.75  # so that a river or a shore does not hide the land beside it
# With these shares of a fire's detected ground on them, "bare" cells and even "water" evidently burn.
BARE_BURNS, WATER_BURNS = 0.2, 0.8
ONLY_WORLDCOVER_M = 25


@dataclass(frozen=True)
class Legend:
    title: str
    mark: str
    """How its files and tags name it."""
    codes: Collection[int]
    water_and_ice: Collection[int]
    bare: Collection[int] = ()


LANDFIRE_CODES = [*range(1, 14), *range(91, 100), *range(101, 190), *range(201, 205)]
CGLS_CODES = [*range(20, 101, 10), *range(111, 127), 200]
NLCD_CODES = [11, 12, 21, 22, 23, 24, 31, 41, 42, 43, 51, 52, 71, 72, 73, 74, 81, 82, 90, 95]
WORLD_COVER = Legend("ESA WorldCover", _PRODUCT_MARKS["worldcover"], WORLDCOVER, [70, 80], [60])
LEGENDS = (
    WORLD_COVER,
    Legend("ESA CCI", _PRODUCT_MARKS["cci"], CCI, [210, 220], [200, 201, 202]),
    Legend("LANDFIRE fuel models", r"landfire|fbfm|_f(13|40)_", LANDFIRE_CODES, [92, 98], [99]),
    Legend("Copernicus Global Land Cover", r"cgls|lc100_", CGLS_CODES, [70, 80, 200], [60]),
    Legend("GlobeLand30", r"globeland|lc030", range(10, 101, 10), [60, 100], [90]),
    Legend("NLCD", r"nlcd", NLCD_CODES, [11, 12], [31]),
)


class UnknownLegendError(InputError):
    """The codes do not say which ground cannot burn."""


def without_unburnable(
    path: SomePath,
    unburnable: Collection[int] | None,
    fires: Sequence[ActiveFire],
    maps: Sequence[FireMap],
    notify: Notify,
) -> list[FireMap]:
    raster = FireRaster(path, notify, USUAL_NAMES)
    covers = [raster.read(fire, each, "nearest", PARTS) for fire, each in zip(fires, maps, strict=True)]
    if not maps:
        return []
    if all(cover is None for cover in covers):
        raise InputError(
            f"{path} has no values at any of the fires, such as the one at latitude {fires[0].latitude:.2f}, "
            f"longitude {fires[0].longitude:.2f}. Give one that covers them."
        )
    present = {int(c) for cover in covers if cover is not None for c in np.unique(cover[cover > 0])}
    legend = (
        _legend_of(raster, present, notify) if unburnable is None else Legend("", "", present, unburnable)
    )

    cleared, suspect = [], 0
    for fire_map, cover in zip(maps, covers, strict=True):
        if cover is not None:
            wet, either = (
                _mostly(np.isin(cover, codes))
                for codes in (list(legend.water_and_ice), [*legend.water_and_ice, *legend.bare])
            )
            detected = fire_map.burned & (fire_map.lead_m >= 0)
            blocked = wet if (either & ~wet)[detected].mean() >= BARE_BURNS else either
            if wet[detected].mean() >= WATER_BURNS:
                blocked, suspect = np.zeros_like(blocked), suspect + 1
            layers = tuple(dict.fromkeys([*fire_map.layers, "land_cover"]))
            fire_map = replace(fire_map, probability=fire_map.probability * ~blocked, layers=layers)
        cleared.append(fire_map)
    if suspect:
        notify(
            f"{suspect:,} of the fires lie mostly on ground that {path} says cannot burn, so nothing is "
            "left out of their maps. Check the land cover and its codes."
        )
    return cleared


def _mostly(pieces: np.ndarray) -> np.ndarray:
    return pieces.reshape(len(pieces) // PARTS, PARTS, -1, PARTS).mean(axis=(1, 3)) >= MOST_OF_A_CELL


def _legend_of(raster: FireRaster, present: set[int], notify: Notify) -> Legend:
    """By the file's name or tags, or else by codes that fit only one product."""
    band = raster.bands[0]
    text = " ".join([band.label, *band.tags.values()]).lower()
    fitting = [legend for legend in LEGENDS if present <= set(legend.codes)]
    if named := [legend for legend in fitting if re.search(legend.mark, text)]:
        return named[0]
    # Several products count in tens, and give 80 to water, forest or towns. Only WorldCover is this fine.
    if WORLD_COVER in fitting and max(ground_steps(band.grid)) < ONLY_WORLDCOVER_M:
        fitting = [WORLD_COVER]
    # Many products number their classes from 1, so such codes alone prove nothing.
    if len(fitting) != 1 or max(present, default=0) < 50:
        codes = ", ".join(map(str, sorted(present)[:12]))
        raise UnknownLegendError(
            f"{raster.path} has the codes {codes}, and does not say which product they are from. "
            "Put that in its name, as in worldcover.tif, or list the codes that cannot burn, "
            "as in --unburnable 70,80."
        )
    blocked = ", ".join(map(str, [*fitting[0].water_and_ice, *fitting[0].bare]))
    notify(
        f"By its codes, {raster.path} is {fitting[0].title}: {blocked} cannot burn. "
        "If not, give --unburnable."
    )
    return fitting[0]
