"""`map_burns`: check what was asked for, read it, and hand it to the mapping."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scarline.burns.assembly import assemble
from scarline.burns.burn_dates import map_burn_dates
from scarline.burns.change import Change, Pair, thinning
from scarline.burns.compositing import composite
from scarline.burns.confirmation import detected_cells
from scarline.burns.deliveries import SomePaths, as_paths
from scarline.burns.extent import Extent, SomeArea, common_extent
from scarline.burns.names import MODIS, MODIS_HALF_WINDOW, SENTINEL
from scarline.burns.ready_dnbr import read_dnbr
from scarline.burns.result import Burns
from scarline.burns.scaling import GivenScale, check_same_offset
from scarline.burns.scenes import Scene, check_order, find_scenes, loose_scene
from scarline.burns.scores import read_reference
from scarline.errors import InputError
from scarline.layers.bands import open_layer
from scarline.layers.days import SomeDay
from scarline.layers.notices import Notify
from scarline.layers.paths import SomePath, label_of
from scarline.locations import location
from scarline.progress import Progress, silent
from scarline.sources.credits import saved_credits

if TYPE_CHECKING:
    from scarline.detections.reading import Sources
    from scarline.sources.wanted import SomePeriod

SIDES = ("pre", "post")


def map_burns(
    pre: SomePaths | None = None,
    post: SomePaths | None = None,
    *,
    pre_dates: "SomePeriod | None" = None,
    post_dates: "SomePeriod | None" = None,
    sensor: str | None = None,
    catalog: str | None = None,
    pre_nir: SomePath | None = None,
    pre_swir: SomePath | None = None,
    pre_qa: SomePath | None = None,
    post_nir: SomePath | None = None,
    post_swir: SomePath | None = None,
    post_qa: SomePath | None = None,
    dnbr: SomePath | None = None,
    burn_dates: SomePaths | None = None,
    scale: float | None = None,
    offset: float | None = None,
    pre_offset: float | None = None,
    post_offset: float | None = None,
    area: SomeArea | None = None,
    max_cloud: float = 10,
    threshold: float | None = None,
    detections: "Sources | None" = None,
    reference: SomePath | None = None,
    start: SomeDay | None = None,
    end: SomeDay | None = None,
    progress: Progress = silent,
) -> Burns:
    """Map burn scars and their severity.

    Parameters
    ----------
    pre, post
        Scenes from before and after: folders, archives or multi-band files. Several are composited.
    pre_dates, post_dates
        Fetch scenes of `area` from these periods, such as ``"2021-05"`` or ``("2021-07-01", "2021-07-20")``.
    sensor, catalog
        What to fetch: "sentinel-2", "landsat" or "modis", from "planetary-computer" or "earth-search".
    pre_nir, pre_swir, pre_qa, post_nir, post_swir, post_qa
        Band files, in place of a side's scenes. The quality band is QA_PIXEL or SCL.
    dnbr
        A ready dNBR, scaled by 1000 or not, in place of scenes.
    burn_dates, start, end
        MCD64A1 files in place of scenes, and the days to take from them.
    scale, offset
        Reflectance is ``stored * scale + offset``, for files that do not say.
    pre_offset, post_offset
        One side's offset, which overrules even the files; `scale` then does so too.
    area
        West, south, east and north in degrees, or a file of polygons.
    max_cloud
        Of several scenes for a side, those with more per cent of cloud and shadow in the area are left out.
    threshold
        A fixed cut in dNBR, in place of the one chosen from the scene.
    detections
        Active-fire points. Only the patches that they confirm are scars.
    reference
        A perimeter, as polygons or a raster, to score the map against. It never changes the map.
    """
    sources = {
        "pre": (as_paths(pre), pre_nir, pre_swir, pre_qa),
        "post": (as_paths(post), post_nir, post_swir, post_qa),
    }
    has_scenes = any(any(source) for source in sources.values())
    fetches = pre_dates is not None or post_dates is not None
    if has_scenes + fetches + (dnbr is not None) + bool(as_paths(burn_dates)) != 1:
        raise InputError(
            "Give one kind of input: --pre and --post; or --pre-nir, --pre-swir, --post-nir and --post-swir; "
            "or --dnbr; or --burn-dates; or, to fetch scenes, --area, --pre-dates and --post-dates."
        )
    offsets = {"offset": offset, "pre-offset": pre_offset, "post-offset": post_offset}
    if not fetches:
        _refuse("files", sensor=sensor, catalog=catalog)
    if burn_dates:
        _refuse("--burn-dates", **offsets, scale=scale, threshold=threshold, detections=detections)
    else:
        _refuse("scenes or --dnbr", start=start, end=end)
    if dnbr is not None:
        _refuse("--dnbr", **offsets | {"offset": offset or None})
    if threshold is not None:
        _refuse("--threshold", detections=detections)
        if not -2 < threshold < 2:
            raise InputError(f"--threshold is {threshold:g}. Give it as plain dNBR, such as 0.1 for 100.")
    if not 0 <= max_cloud <= 100:
        raise InputError(f"--max-cloud is {max_cloud:g}. Give a percentage from 0 to 100.")
    given = {"pre": GivenScale(scale, offset, pre_offset), "post": GivenScale(scale, offset, post_offset)}

    notices: list[str] = []
    notify = notices.append
    credits = saved_credits([*as_paths(pre), *as_paths(post), pre_nir, post_nir])
    if fetches:
        from scarline.burns.finding import fetch_scenes

        found = fetch_scenes(area, pre_dates, post_dates, sensor, catalog, max_cloud, notify, progress)
        sources = {"pre": (list(found.pre), None, None, None), "post": (list(found.post), None, None, None)}
        credits, max_cloud = found.credits, 100  # their cloud has been judged
    with tempfile.TemporaryDirectory(prefix="scarline-") as scratch:
        if burn_dates:
            return map_burn_dates(as_paths(burn_dates), start, end, area, reference, Path(scratch), progress)
        progress("Opening", 0, 1)
        if dnbr is None:
            scenes = [_open_side(side, *sources[side], given[side], Path(scratch), notify) for side in SIDES]
            check_order(*scenes)
            footprints = [[band.grid for each in side for band in (each.swir, each.nir)] for side in scenes]
        else:
            tiles = open_layer(dnbr, ["dnbr"])
            scenes, footprints = [[], []], [[tile.grid for tile in tiles]]
        extent = common_extent(footprints, area)
        inside = None if reference is None else read_reference(reference, extent)
        detected = None
        if detections is not None:
            detected = detected_cells(detections, extent.grid, *_span(*scenes), notify)
        change: Change
        if dnbr is None:
            change, inputs = _read_pair(scenes, extent, max_cloud, notify, progress)
            may_be_sentinel = any(each.sensor in (None, SENTINEL) for side in scenes for each in side)
            if may_be_sentinel and pre_offset is None and post_offset is None:
                _check_offsets(change, scale is not None and offset is None, notify)
        else:
            change = read_dnbr(tiles, extent.grid, scale, notify, progress)
            inputs = {"dnbr": label_of(location(dnbr)).name}
    burns = assemble(
        change,
        extent,
        inputs,
        notices,
        threshold=threshold,
        detected=detected,
        reference=inside,
        progress=progress,
    )
    return replace(burns, credits=credits)


def _refuse(kind: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"--{name} does not apply with {kind}. Leave it out.")


def _open_side(
    side: str,
    paths: list[SomePath],
    nir: SomePath | None,
    swir: SomePath | None,
    quality: SomePath | None,
    given: GivenScale,
    scratch: Path,
    notify: Notify,
) -> list[Scene]:
    if paths and not (nir or swir or quality):
        return find_scenes(paths, given, scratch, notify)
    if nir and swir and not paths:
        return [loose_scene(nir, swir, quality, given, notify)]
    raise InputError(
        f"Give either --{side}, or both --{side}-nir and --{side}-swir (and perhaps --{side}-qa)."
    )


def _span(pre: Sequence[Scene], post: Sequence[Scene]) -> tuple[date | None, date | None]:
    """The days on which a fire could leave its mark between the two sides."""
    first = min((scene.day for scene in pre if scene.day), default=None)
    last = max((scene.day for scene in post if scene.day), default=None)
    if first == last:  # such a date is the fire's, not the scenes'
        return None, None
    slack = MODIS_HALF_WINDOW * any(scene.sensor is MODIS for scene in (*pre, *post))
    return first and first - slack, last and last + slack


def _read_pair(
    scenes: list[list[Scene]], extent: Extent, max_cloud: float, notify: Notify, progress: Progress
) -> tuple[Pair, dict[str, Any]]:
    views, inputs = [], {}
    for side, each in zip(SIDES, scenes, strict=True):
        view, inputs[side] = composite(each, extent.grid, side, max_cloud, notify, progress)
        views.append(view)
    sensors = sorted({scene.sensor.name for side in scenes for scene in side if scene.sensor})
    if len(sensors) > 1:
        notify(f"The bands of {' and '.join(sensors)} differ a little, which can shift severity.")
    return Pair(*views), inputs


def _check_offsets(pair: Pair, is_assumed: bool, notify: Notify) -> None:
    sample = pair[thinning(pair.shape)]
    sample = sample[np.abs(sample.pre.nbr) + np.abs(sample.post.nbr) < 2]
    if len(sample.dnbr):
        check_same_offset(
            [sample.pre.nir, sample.pre.swir], [sample.post.nir, sample.post.swir], is_assumed, notify
        )
