"""MODIS products on the Planetary Computer: vegetation (MOD13Q1) and burn dates (MCD64A1)."""

import re
from collections.abc import Sequence

import pandas as pd

from scarline.boxes import Box
from scarline.errors import InputError
from scarline.progress import Progress
from scarline.sources.cache import gather
from scarline.sources.clips import Layer, clip
from scarline.sources.credits import BURN_DATE_CREDIT
from scarline.sources.fetched import Fetched
from scarline.sources.service import NothingFoundError
from scarline.sources.stac import DATASETS, PLANETARY_COMPUTER, Item, days_of
from scarline.sources.wanted import Period, in_words
from scarline.threads import map_in_threads

NDVI_CREDIT = "MODIS MOD13Q1 (Didan, NASA LP DAAC)"
COMPOSITE_DAYS = 16
MAX_FILES = 4000


def ndvi(box: Box, days: Period, progress: Progress, lead_days: int = 0) -> Fetched:
    """A folder with each 16-day composite of these days and of `lead_days` before, and its reliability."""
    layers = [
        Layer("250m_16_days_NDVI", NDVI_CREDIT, nodata=-3000, scale=0.0001),
        Layer("250m_16_days_pixel_reliability", NDVI_CREDIT),
    ]
    every_day = pd.date_range(days[0], days[1] - pd.Timedelta(days=COMPOSITE_DAYS - 1))
    starts = every_day[every_day.day_of_year % COMPOSITE_DAYS == 1]
    searched = days[0] - pd.Timedelta(days=lead_days), days[1]
    return _series("modis-13Q1-061", "MOD13Q1", layers, box, searched, starts, progress)


def burn_dates(box: Box, days: Period, progress: Progress) -> Fetched:
    layers, months = [Layer("Burn_Date", BURN_DATE_CREDIT)], pd.date_range(*days, freq="MS")
    return _series("modis-64A1-061", "MCD64A1", layers, box, days, months, progress)


def nominal_day(item: Item) -> pd.Timestamp:
    named = re.search(r"\.A(\d{7})\.", item["id"])
    return pd.to_datetime(named[1], format="%Y%j", utc=True) if named else days_of(item)[0]


def latest_versions(items: Sequence[Item]) -> list[Item]:
    """An id is the product, day, tile and collection, and then the time of processing."""
    ordered = sorted(items, key=lambda item: item["id"])
    return list({tuple(item["id"].split(".")[:3]): item for item in ordered}.values())


def _series(
    collection: str,
    product: str,
    layers: list[Layer],
    box: Box,
    days: Period,
    expected: pd.DatetimeIndex,
    progress: Progress,
) -> Fetched:
    progress(f"Finding {product}", 0, 1)
    # Aqua's composites share the collection, and only the id tells them apart.
    items = [item for item in PLANETARY_COMPUTER.search(collection, box, days) if item["id"][:3] != "MYD"]
    wanted = [(item, layer) for item in latest_versions(items) for layer in layers]
    if len(wanted) > MAX_FILES:
        raise InputError(
            f"{len(wanted):,} files of {product} match, and the limit is {MAX_FILES:,}. "
            "Shorten the period or the area."
        )
    clips = map_in_threads(
        lambda each: clip(PLANETARY_COMPUTER, *each, box, f"{each[0]['id']}_{each[1].asset}"),
        wanted,
        progress,
        f"Fetching {product}",
    )
    if not any(clips):
        raise NothingFoundError(
            f"Planetary Computer has no {product} for the area from {in_words(days)}. It starts in 2000, and "
            "the copy there has gaps. Choose other dates."
        )
    notices = []
    if missing := sorted(set(expected) - set(map(nominal_day, items))):
        notices.append(
            f"Planetary Computer lacks {len(missing)} of the {len(expected)} dates of {product}, between "
            f"{missing[0]:%Y-%m-%d} and {missing[-1]:%Y-%m-%d}."
        )
    folder = gather(product, list(filter(None, clips)))
    return Fetched([folder], layers[0].credit, DATASETS + collection, notices)
