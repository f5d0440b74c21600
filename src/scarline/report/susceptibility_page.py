"""The page of `scarline susceptibility`: the map, the verdict on its skill, then the tables and plots."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from scarline.report.pages import fill
from scarline.report.pictures import NODATA, palette_png, scale_bar

CLASS_COLOURS = ("#f6f1cf", "#fbd47a", "#f79646", "#d9442b", "#7d0f33")
UNCERTAINTY_COLOURS = ("#eef0f7", "#9e9ac8", "#3f007d")
GROUND, BURNED, OUTSIDE = "#dfe3e8", "#1f2328", "#0a6cff"
SHOWN_SIDE = 900
MOST_UNCERTAIN = 0.25
SPLITS = {
    "spatial": "New ground",
    "later_years": "Later years",
    "random": "Random 70/30 (optimistic)",
    "given_fires": "The fires given",
}


@dataclass(frozen=True)
class Pictures:
    """One map's rasters, thinned to the size of a page."""

    layers: Mapping[str, NDArray]
    burned: NDArray
    width_m: float


def page_text(
    summary: Mapping[str, Any],
    pictures: Sequence[Pictures | None],
    index: int,
    titles: Mapping[str, str],
    saved: bool = True,
) -> str:
    """`pictures` has an entry for each of `summary["maps"]`, and the page is about the one at `index`."""
    plots = {}
    if summary["validation"]:
        from scarline.report.susceptibility_plots import draw_plots

        plots = draw_plots(summary, titles, SPLITS)
    shown = pictures[index]
    return fill(
        "susceptibility.html",
        s=summary,
        images=shown and _images(shown),
        bar=shown and scale_bar(shown.width_m),
        shape=shown and shown.burned.shape[1] / shown.burned.shape[0],
        others=[each and _classes(each) for each in pictures] if len(pictures) > 1 else [],
        plots=plots,
        titles=titles,
        splits=SPLITS,
        saved=saved,
        colours={
            "classes": CLASS_COLOURS,
            "uncertainty": UNCERTAINTY_COLOURS,
            "outside": OUTSIDE,
            "burned": BURNED,
        },
        most_uncertain=MOST_UNCERTAIN,
    )


def _palette(colours: Iterable[str]) -> NDArray:
    return np.array([ImageColor.getrgb(colour) for colour in colours])


def _classes(pictures: Pictures) -> str:
    return palette_png(pictures.layers["classes"], _palette((GROUND, *CLASS_COLOURS)))


def _images(pictures: Pictures) -> dict[str, str]:
    levels, applicability = 32, pictures.layers["applicability"]
    stops = np.linspace(0, levels, len(UNCERTAINTY_COLOURS))
    ramp = np.transpose(
        [np.interp(np.arange(levels + 1), stops, part) for part in _palette(UNCERTAINTY_COLOURS).T]
    )
    return {
        "classes": _classes(pictures),
        "uncertainty": palette_png(
            ((pictures.layers["uncertainty"] / MOST_UNCERTAIN).clip(max=1) * levels).round(), ramp
        ),
        "applicability": palette_png(applicability, _palette((OUTSIDE, GROUND))),
        "fires": palette_png(
            np.where(pictures.burned, 1, np.where(applicability == NODATA, NODATA, 0)),
            _palette((GROUND, BURNED)),
        ),
    }
