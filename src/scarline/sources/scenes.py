"""Landsat, Sentinel-2 and MODIS scenes: the two bands of NBR, with their scale, and the quality band."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from scarline.boxes import Box
from scarline.errors import InputError
from scarline.progress import Progress
from scarline.sources.cache import gather
from scarline.sources.clips import Layer, clip
from scarline.sources.fetched import Fetched
from scarline.sources.modis import latest_versions, nominal_day
from scarline.sources.service import NothingFoundError, ServiceError
from scarline.sources.stac import DATASETS, EARTH_SEARCH, PLANETARY_COMPUTER, Catalog, Item, days_of
from scarline.sources.wanted import Period, in_words
from scarline.threads import map_in_threads

MAX_SCENES = 100
SURROUNDING_CELLS = 100  # unburned ground for the mapping to go by


class Product(NamedTuple):
    title: str
    collection: str
    cell_m: float
    assets: dict[str, str]
    """From the name that a saved band gets to its name in the catalogue."""
    credit: str
    catalog: Catalog = PLANETARY_COMPUTER


SENTINEL = Product(
    "Sentinel-2",
    "sentinel-2-l2a",
    20,
    {"nir08": "B8A", "swir22": "B12", "scl": "SCL"},
    "Contains modified Copernicus Sentinel data {years}",
)
# Earth Search's older collection does not say reliably whether the offset is in its numbers.
SENTINEL_ON_AWS = SENTINEL._replace(
    collection="sentinel-2-c1-l2a", assets={name: name for name in SENTINEL.assets}, catalog=EARTH_SEARCH
)
LANDSAT = Product(
    "Landsat",
    "landsat-c2-l2",
    30,
    {name: name for name in ("nir08", "swir22", "qa_pixel")},
    "Landsat Collection 2 imagery courtesy of the U.S. Geological Survey",
)
MODIS = Product(
    "MODIS",
    "modis-43A4-061",
    463.3,
    {"nir08": "Nadir_Reflectance_Band2", "swir22": "Nadir_Reflectance_Band7"},
    "MODIS MCD43A4 (Schaaf and Wang, NASA LP DAAC)",
)
QUALITY = {"scl": 0, "qa_pixel": 1}
"""The quality bands, and the code with which each is filled."""


@dataclass(frozen=True)
class Listed:
    """A scene in a catalogue."""

    product: Product
    item: Item

    @property
    def day(self) -> pd.Timestamp:
        return nominal_day(self.item) if self.product is MODIS else days_of(self.item)[0]

    @property
    def cloud_percent(self) -> float:
        """Of the whole scene, as its provider states it."""
        return self.item["properties"].get("eo:cloud_cover") or 0

    @property
    def is_striped(self) -> bool:
        """Landsat 7 has missed a fifth of each scene since its scan line corrector failed."""
        return self.item["id"].startswith("LE07") and self.day >= pd.Timestamp("2003-05-31", tz="UTC")

    @property
    def is_misplaced(self) -> bool:
        """Landsat's Tier 2 may lie some cells off."""
        return self.item["id"].endswith("_T2")

    def band(self, name: str, box: Box) -> Path | None:
        """The band in and around the box, in a file that states its own scale. None if it lies outside."""
        layer = Layer(self.product.assets[name], credit_for([self])[0], *self.storage(name))
        around = box.padded(SURROUNDING_CELLS * self.product.cell_m / 1000)
        return clip(self.product.catalog, self.item, layer, around, f"{self.item['id']}_{name}")

    def storage(self, name: str) -> tuple[float, str, float, float]:
        """Fill, units, scale and offset."""
        if name in QUALITY:
            return QUALITY[name], "", 1, 0
        if self.product is LANDSAT:
            return 0, "", 0.0000275, -0.2
        if self.product is MODIS:
            return 32767, "", 0.0001, 0
        # By the baseline, never the date: old scenes get reprocessed.
        baseline = str(self.item["properties"].get("s2:processing_baseline"))
        if not re.fullmatch(r"\d+\.\d+", baseline):
            raise ServiceError(
                f"{self.item['id']} states no baseline, so its offset is unknown. Try Landsat."
            )
        return 0, "", 0.0001, -0.1 if float(baseline) >= 4 else 0


def products_for(sensor: str | None, catalog: Catalog) -> list[Product]:
    """The products to try, in order."""
    known = {"sentinel2": SENTINEL, "landsat": LANDSAT, "modis": MODIS}
    wanted = [SENTINEL, LANDSAT]
    if sensor is not None:
        spelled = re.sub(r"\W|_", "", sensor.lower())
        wanted = [product for name, product in known.items() if spelled in (name, name.rstrip("2"))]
    if not wanted:
        raise InputError(f"There is no sensor {sensor!r}. Choose sentinel-2, landsat or modis.")
    if catalog is PLANETARY_COMPUTER:
        return wanted
    if wanted[0] is not SENTINEL:
        raise InputError(f"{catalog.service.title} has no free {wanted[0].title}. Leave out --catalog.")
    return [SENTINEL_ON_AWS]


def listed(product: Product, box: Box, days: Period) -> list[Listed]:
    """The scenes of these days, by date, each in its latest processing only."""
    items = product.catalog.search(product.collection, box, days)
    if product is MODIS:
        items = latest_versions(items)
    elif product is not LANDSAT:
        items = list({_view(item): item for item in sorted(items, key=_processing)}.values())
    found = [Listed(product, item) for item in items if product.assets["nir08"] in item["assets"]]
    found = [scene for scene in found if days[0] <= scene.day <= days[1]]
    if not found:
        raise NothingFoundError(
            f"{product.catalog.service.title} has no {product.title} scene of the area from "
            f"{in_words(days)}. Widen the dates, or choose another --sensor."
        )
    return sorted(found, key=lambda scene: (scene.day, scene.item["id"]))


def download(scenes: Sequence[Listed], box: Box, progress: Progress) -> Fetched:
    """A folder with the bands of these scenes."""
    if len(scenes) > MAX_SCENES:
        raise InputError(
            f"{len(scenes):,} scenes match, and the limit is {MAX_SCENES}. Shorten the period or the area."
        )
    wanted = [(scene, name) for scene in scenes for name in scene.product.assets]
    step = f"Fetching {scenes[0].product.title} scenes"
    files = list(
        filter(None, map_in_threads(lambda each: each[0].band(each[1], box), wanted, progress, step))
    )
    if not files:
        raise NothingFoundError("None of the scenes reaches the area. Widen the dates.")
    return Fetched([gather("scenes", files)], *credit_for(scenes))


def credit_for(scenes: Sequence[Listed]) -> tuple[str, str]:
    years = ", ".join(sorted({str(scene.day.year) for scene in scenes}))
    product = scenes[0].product
    return product.credit.format(years=years), DATASETS + product.collection.replace("-c1", "")


def _view(item: Item) -> object:
    tile = re.search(r"_T(\d\d[A-Z]{3})_", item["id"])
    # One pass can be cut into two products of one tile, which have different outlines.
    outline = [round(side, 1) for side in item.get("bbox", [])]
    return (tile[1], days_of(item)[0], *outline) if tile else item["id"]


def _processing(item: Item) -> tuple[str, str]:
    return str(item["properties"].get("s2:processing_baseline", "")), item["id"]
