"""From the change between two scenes to a finished map: scars, severity, indices and figures."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox
from PIL import ImageColor

from scarline.burns import indices, verdict
from scarline.burns.background import NO_BACKGROUND, dnbr_offset, measure_background
from scarline.burns.change import Change, Pair, strips
from scarline.burns.delineation import REACH_M, Delineation, cut_at, delineate
from scarline.burns.extent import Extent
from scarline.burns.geotiffs import Raster
from scarline.burns.hectares import CellAreas
from scarline.burns.indices import SEVERITY_LIMITS, SEVERITY_NAMES, UNKNOWN, severity_class
from scarline.burns.pictures import panels
from scarline.burns.result import Burns, burned_raster, unknown_codes
from scarline.burns.scars import find_scars, rank_scars
from scarline.burns.scores import agreement
from scarline.errors import InputError
from scarline.layers.grid import ground_steps
from scarline.progress import Progress, silent
from scarline.report.burns_page import SEVERITY_COLOURS

USUAL_CUT = 0.10
CLASS_FIELDS = [f"{name.replace('-', '_')}_ha" for name in SEVERITY_NAMES]


def assemble(
    change: Change,
    extent: Extent,
    inputs: dict[str, Any],
    notices: list[str],
    *,
    threshold: float | None = None,
    detected: NDArray | None = None,
    reference: NDArray | None = None,
    progress: Progress = silent,
) -> Burns:
    """`change` and `detected` lie on the whole of `extent.grid`, and `reference` on its window."""
    cell_m = float(np.sqrt(np.prod(ground_steps(extent.grid))))
    if threshold is None:
        background = measure_background(change)
        drawn = delineate(change, background, cell_m, detected, progress)
        offset = round(dnbr_offset(change, background, drawn.burned, REACH_M / cell_m), 4)
    else:
        background, drawn, offset = NO_BACKGROUND, cut_at(change, threshold, cell_m), 0
    grid, change, drawn = extent.grid[extent.window], change[extent.window], _within(drawn, extent)
    if not drawn.known.any():
        raise InputError(
            "No land in the area is clear both before and after: it is all cloud, snow, water or fill. "
            "Choose other scenes."
        )
    doubts = verdict.doubts(change, background, drawn) if threshold is None else []

    progress("Measuring scars", 0, 1)
    areas = CellAreas(grid)
    scars = _scars(change, drawn.burned, offset, grid, areas)
    unknown = ~drawn.known if extent.within is None else extent.within & ~drawn.known
    burned_ha, unknown_ha = float(scars["hectares"].sum()), areas.total(unknown)
    if verdict.hidden_edge(drawn.burned, unknown):
        notices.append(
            "Water or masked ground borders the scars. If it hides more of them, the area is too low."
        )
    if not isinstance(change, Pair) and threshold is None:
        notices.append("dNBR alone cannot tell fire from harvest or drying. Give the bands if you have them.")
    facts = {
        "burned_ha": round(burned_ha, 2),
        "unburned_ha": round(max(areas.total(extent.within) - unknown_ha - burned_ha, 0), 2),
        "unknown_ha": round(unknown_ha, 2),
        "doubtful_ha": round(areas.total(drawn.doubtful), 2),
        "evidence": "not judged" if threshold is not None else "weak" if doubts else "clear",
        "doubts": doubts,
        "severity": [
            {"code": code, "name": name, "dnbr_from": low, "hectares": round(float(scars[field].sum()), 2)}
            for code, (name, field, low) in enumerate(
                zip(SEVERITY_NAMES, CLASS_FIELDS, (None, *SEVERITY_LIMITS), strict=True)
            )
        ],
        "method": {
            "name": "adaptive" if threshold is None else "fixed",
            "dnbr_offset": offset,
            "cut": round(background.cut, 3) if threshold is None else threshold,
            "core_cut": round(background.core_cut, 3) if threshold is None else None,
            "detections": detected is not None,
        },
        "reference": None,
        "inputs": inputs,
    }
    if reference is not None:
        baseline = cut_at(change, USUAL_CUT).burned
        facts["reference"] = agreement(drawn.burned, drawn.known, reference, areas, baseline)

    severity = _severity(change, drawn, offset)
    rasters = _index_rasters(change, offset, extent.within) | {
        "burned": burned_raster(drawn.burned, drawn.known),
        "severity": Raster(
            lambda: severity,
            "Burn severity",
            "class",
            UNKNOWN,
            {f"class_{code}": name for code, name in enumerate(SEVERITY_NAMES)}
            | {"dnbr_offset": str(offset)},
            dict(enumerate(map(ImageColor.getrgb, SEVERITY_COLOURS))),
        ),
    }
    views = panels(scars, severity, reference, change, drawn)
    return Burns(grid, rasters, scars.drop(columns="cells"), facts, list(dict.fromkeys(notices)), views)


def _within(drawn: Delineation, extent: Extent) -> Delineation:
    masks = [mask[extent.window] for mask in (drawn.known, drawn.burned, drawn.cores, drawn.doubtful)]
    return Delineation(*(mask if extent.within is None else mask & extent.within for mask in masks))


def _scars(change: Change, burned: NDArray, offset: float, grid: GeoBox, areas: CellAreas) -> pd.DataFrame:
    def measure(rows: NDArray, columns: NDArray) -> dict[str, NDArray]:
        dnbr = change[rows, columns].dnbr
        classes = severity_class(dnbr - offset)
        return {"mean_dnbr": dnbr} | {field: classes == code for code, field in enumerate(CLASS_FIELDS)}

    scars = find_scars(burned, areas, measure)
    scars["mean_dnbr"] /= scars["hectares"]
    return rank_scars(scars, grid)


def _severity(change: Change, drawn: Delineation, offset: float) -> NDArray:
    """Only a scar is classed by dNBR. Outside it, a high dNBR is drying or harvest."""
    severity = unknown_codes(drawn.known)
    for rows in strips(change.shape):
        if drawn.burned[rows].any():
            severity[rows] |= severity_class(change[rows].dnbr - offset) * drawn.burned[rows]
    return severity


def _index_rasters(change: Change, offset: float, within: NDArray | None) -> dict[str, Raster]:
    def stored(values: NDArray, name: str) -> Raster:
        return Raster(lambda: values if within is None else np.where(within, values, np.nan), name)

    if not isinstance(change, Pair):
        return {"dnbr": stored(change.dnbr, "dNBR")}
    pre, post = change.pre.nbr, change.post.nbr  # the near infrared is let go here

    def derived(index: Callable[[NDArray, NDArray], NDArray], name: str, offset: float) -> Raster:
        def compute() -> NDArray:
            values = np.empty_like(pre)
            for rows in strips(pre.shape):
                values[rows] = index(pre[rows] - post[rows] - offset, pre[rows])
                if within is not None:
                    values[rows][~within[rows]] = np.nan
            return values

        return Raster(compute, name, tags={"dnbr_offset": str(offset)})

    return {
        "dnbr": derived(lambda dnbr, _: dnbr, "dNBR", 0),
        "nbr_pre": stored(pre, "NBR before"),
        "rdnbr": derived(indices.rdnbr, "RdNBR", offset),
        "nbr_post": stored(post, "NBR after"),
        "rbr": derived(indices.rbr, "RBR", offset),
    }
