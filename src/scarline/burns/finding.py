"""Find and fetch the clear scenes of an area that lie nearest in time to the fire."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from shapely.geometry import shape

from scarline.boxes import Box
from scarline.burns.names import MODIS_HALF_WINDOW
from scarline.burns.quality import ABSENT, CLEAR, CLOUD, states_of
from scarline.errors import InputError
from scarline.layers.areas import SomeArea
from scarline.layers.bands import open_layer
from scarline.layers.grid import LONLAT, MAX_CELLS, area_grid, cell_centres, check_area, crs_of, project
from scarline.layers.notices import Notify
from scarline.layers.resampling import Tile, resample
from scarline.progress import Progress
from scarline.sources import scenes
from scarline.sources.credits import Credit
from scarline.sources.scenes import MODIS, QUALITY, Listed, Product
from scarline.sources.service import NothingFoundError
from scarline.sources.stac import catalog_named
from scarline.sources.wanted import Period, SomePeriod, area_box, in_words, read_period, until_today

VIEWS = 3  # the fewest whose median outvotes a cloud that the quality band missed
SAMPLE_SIDE = 200
NOTABLE = 0.05  # of the area
MOSTLY_CLOUD = 60


class Found(NamedTuple):
    pre: list[Path]
    post: list[Path]
    credits: list[Credit]


class Choice(NamedTuple):
    scenes: list[Listed]
    unseen: float
    """The share of the area that none of them shows free of cloud."""


def fetch_scenes(
    area: SomeArea | None,
    pre_dates: SomePeriod | None,
    post_dates: SomePeriod | None,
    sensor: str | None,
    catalog: str | None,
    max_cloud: float,
    notify: Notify,
    progress: Progress,
) -> Found:
    """Both sides come from one sensor: the first that sees nearly all of the area, or else the most of it."""
    if area is None or pre_dates is None or post_dates is None:
        raise InputError("To fetch scenes, give all of --area, --pre-dates and --post-dates.")
    box = area_box(area)
    check_area(box)
    pre, post = read_period(pre_dates, "--pre-dates"), until_today(read_period(post_dates, "--post-dates"))
    if pre[1] >= post[0]:
        raise InputError(
            f"--pre-dates ({in_words(pre)}) must end before --post-dates ({in_words(post)}) begin."
        )
    options, absences = [], []
    for product in _fitting(scenes.products_for(sensor, catalog_named(catalog)), box):
        try:
            sides = [_choose(product, box, days, days is pre, max_cloud, progress) for days in (pre, post)]
        except NothingFoundError as error:
            absences.append(str(error))
            continue
        options.append((sum(side.unseen for side in sides), sides))
        if options[-1][0] < NOTABLE:
            break
    if not options:
        raise NothingFoundError(" ".join(absences))
    before, after = min(options, key=lambda option: option[0])[1]
    for name, side in (("before", before), ("after", after)):
        if side.unseen > NOTABLE:
            notify(
                f"No clear scene {name} the fire shows {side.unseen:.0%} of the area. "
                "Widen the dates or raise --max-cloud to see more of it."
            )
    text, url = scenes.credit_for(before.scenes + after.scenes)
    folders = [scenes.download(side.scenes, box, progress).paths for side in (before, after)]
    return Found(folders[0], folders[1], [{"text": text, "url": url}])


def _fitting(products: Sequence[Product], box: Box) -> list[Product]:
    grid = area_grid(box, 1000)
    cells = {
        each.title: np.prod(np.array(grid.shape.yx) * 1000 / each.cell_m + 2 * scenes.SURROUNDING_CELLS)
        for each in products
    }
    if fitting := [each for each in products if cells[each.title] <= MAX_CELLS]:
        return fitting
    raise InputError(
        f"The area has {min(cells.values()):,.0f} cells of {products[-1].title}, and the limit is "
        f"{MAX_CELLS:,}. Choose a smaller --area, or --sensor modis."
    )


def _choose(
    product: Product, box: Box, days: Period, is_before: bool, max_cloud: float, progress: Progress
) -> Choice:
    """Add scenes until each place has enough views. Cloud is judged over the area, not the whole scene."""
    step = f"Finding clear {product.title} scenes"
    progress(step, 0, 1)
    candidates = sorted(scenes.listed(product, box, days), key=lambda each: _rank(each, days, is_before))
    coarse = area_grid(box, 1000)
    grid = area_grid(box, max(1000 * max(coarse.shape.yx) / SAMPLE_SIDE, product.cell_m))
    longitude, latitude = project(np.meshgrid(*cell_centres(grid)), crs_of(grid), LONLAT)
    views, chosen, clouds = np.zeros(grid.shape.yx, int), list[Listed](), []
    for done, scene in enumerate(candidates):
        progress(step, done, len(candidates))
        enough = 1 if chosen and _is_poor(scene) and not _is_poor(chosen[0]) else VIEWS
        outline = scene.item.get("geometry")
        if outline and not _adds(shapely.contains_xy(shape(outline), longitude, latitude), views, enough):
            continue
        states = _states(scene, box, grid)
        if (states == ABSENT).all():
            continue
        shown = states < CLOUD
        clouds.append(100 * (states == CLOUD).sum() / (states != ABSENT).sum())
        if clouds[-1] <= max_cloud and _adds(shown, views, enough):
            chosen.append(scene)
            views += shown
    if not chosen:
        finding = f"the clearest has {min(clouds):.0f}% cloud" if clouds else "none has data there"
        raise NothingFoundError(
            f"No {product.title} scene from {in_words(days)} is clear over the area: {finding}. "
            "Widen the dates, or raise --max-cloud."
        )
    return Choice(chosen, float((views == 0).mean()))


def _adds(shown: NDArray, views: NDArray, enough: int) -> bool:
    """Whether a scene shows a little that no other does, or more that too few do."""
    return (shown & (views == 0)).mean() > 0.001 or (shown & (views < enough)).mean() > 0.02


def _is_poor(scene: Listed) -> bool:
    return scene.is_striped or scene.is_misplaced


def _rank(scene: Listed, days: Period, is_before: bool) -> tuple[object, ...]:
    apart = days[1] - scene.day if is_before else scene.day - days[0]
    if scene.product is MODIS:  # its window of days should stop short of the fire too
        return apart < MODIS_HALF_WINDOW, abs(apart - MODIS_HALF_WINDOW)
    return _is_poor(scene), scene.cloud_percent > MOSTLY_CLOUD, apart


def _states(scene: Listed, box: Box, grid: GeoBox) -> NDArray:
    name = next((name for name in scene.product.assets if name in QUALITY), "nir08")
    if (path := scene.band(name, box)) is None:
        return np.full(grid.shape.yx, ABSENT)
    (band,) = open_layer(path)
    codes = resample([Tile(band.grid, band.read)], grid, "nearest")
    return states_of(band, codes) if name in QUALITY else np.where(np.isnan(codes), ABSENT, CLEAR)
