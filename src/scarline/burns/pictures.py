"""Small views of the scenes for the page, cut while the bands are still in memory."""

import math

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from scarline.burns.change import Change, Pair, View
from scarline.burns.delineation import Delineation
from scarline.burns.patches import Window
from scarline.report.burns_page import DOUBTFUL, Panel

LONGEST_SIDE = 520
CLOSE_UPS = 3
SMALLEST_SIDE = 40


def panels(
    scars: pd.DataFrame,
    classes: NDArray,
    reference: NDArray | None,
    change: Change | None = None,
    drawn: Delineation | None = None,
) -> list[Panel]:
    """The whole map, and those of the largest scars that are too small to judge in it."""
    shape = classes.shape
    count = CLOSE_UPS if change else 0
    windows = {"The whole map": _window(0, 0, shape[1], shape[0], shape)}
    for number, outline in zip(scars["id"][:count], scars["cells"][:count], strict=True):
        left, top, right, bottom = shapely.bounds(outline)
        half = max(0.65 * max(right - left, bottom - top), SMALLEST_SIDE / 2)
        if 2 * half < max(shape) / 3:
            x, y = (left + right) / 2, (top + bottom) / 2
            windows[f"Scar {number}"] = _window(x - half, y - half, x + half, y + half, shape)
    return [
        Panel(
            title,
            cells[0].step,
            _scenes(change, cells),
            change[cells].dnbr.copy() if change else None,
            np.where(drawn.doubtful[cells] if drawn else False, DOUBTFUL, classes[cells]),
            drawn.burned[cells].copy() if drawn else None,
            None if reference is None else reference[cells].copy(),
        )
        for title, cells in windows.items()
    ]


def _window(left: float, top: float, right: float, bottom: float, shape: tuple[int, int]) -> Window:
    step = math.ceil(max(right - left, bottom - top) / LONGEST_SIDE)
    return (
        slice(max(int(top), 0), min(math.ceil(bottom), shape[0]), step),
        slice(max(int(left), 0), min(math.ceil(right), shape[1]), step),
    )


def _scenes(change: Change | None, window: Window) -> dict[str, NDArray]:
    if not isinstance(change, Pair):
        return {}
    return {"Before": _false_colour(change.pre[window]), "After": _false_colour(change.post[window])}


def _false_colour(view: View) -> NDArray:
    """Shortwave as red and near infrared as green, with one stretch for every scene."""
    swir, nir = view.swir, view.nir
    return np.dstack([swir / 0.38, nir / 0.42, np.minimum(swir, nir) / 0.6]).clip(0, 1) ** 0.8
