"""ESA WorldCover (10 m, 2020 and 2021) and ESA CCI (300 m, 1992 to 2020)."""

from typing import NamedTuple

import pandas as pd

from scarline.boxes import Box
from scarline.errors import InputError
from scarline.progress import Progress
from scarline.sources.cache import gather
from scarline.sources.clips import Layer, clip
from scarline.sources.fetched import Fetched
from scarline.sources.service import NothingFoundError
from scarline.sources.stac import DATASETS, PLANETARY_COMPUTER, days_of
from scarline.threads import map_in_threads


class Product(NamedTuple):
    collection: str
    asset: str
    years: range
    credit: str


PRODUCTS = {
    "worldcover": Product(
        "esa-worldcover",
        "map",
        range(2020, 2022),
        "© ESA WorldCover project {year} / Contains modified Copernicus Sentinel data ({year}) processed by "
        "ESA WorldCover consortium (CC BY 4.0)",
    ),
    "cci": Product(
        "esa-cci-lc",
        "lccs_class",
        range(1992, 2021),
        "ESA Climate Change Initiative Land Cover {year}, UCLouvain and Copernicus C3S",
    ),
}
MAX_TILES = 100


def latest_map(year: int, name: str | None = None) -> tuple[str, int]:
    """The finest product with a map of that year or earlier, and the year of that map."""
    if name is not None and name.lower() not in PRODUCTS:
        raise InputError(f"There is no land cover product {name!r}. Choose {' or '.join(PRODUCTS)}.")
    for each in [name.lower()] if name else PRODUCTS:
        if year >= (years := PRODUCTS[each].years)[0]:
            return each, min(year, years[-1])
    raise NothingFoundError(
        f"The first {each} map is of {years[0]}, and none shows {year}. Choose a later year."
    )


def land_cover(
    box: Box, year: int, progress: Progress, name: str | None = None, cell_m: float = 0
) -> Fetched:
    """A folder of tiles of the latest map that is no later than `year`."""
    name, year = latest_map(year, name)
    product = PRODUCTS[name]
    # The two products give the same codes different meanings, so each file says which it is.
    layer = Layer(product.asset, product.credit.format(year=year), nodata=0, tags={"legend": name})
    days = pd.Timestamp(f"{year}-01-01", tz="UTC"), pd.Timestamp(f"{year}-12-31", tz="UTC")
    progress("Finding land cover", 0, 1)
    items = [
        item
        for item in PLANETARY_COMPUTER.search(product.collection, box, days)
        if days_of(item)[0].year == year
    ]
    if len(items) > MAX_TILES:
        raise InputError(f"The area takes {len(items):,} tiles, and the limit is {MAX_TILES}. Choose less.")
    clips = map_in_threads(
        lambda item: clip(PLANETARY_COMPUTER, item, layer, box, item["id"], cell_m),
        items,
        progress,
        "Fetching land cover",
    )
    if not any(clips):
        raise NothingFoundError(f"Planetary Computer has no {name} map of {year} for the area. Is it land?")
    return Fetched(
        [gather("land_cover", list(filter(None, clips)))], layer.credit, DATASETS + product.collection
    )
