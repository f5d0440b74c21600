"""One page to print for each fire, and the view in a notebook."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from scarline.report.pages import fill, render
from scarline.spread.briefing import wording
from scarline.spread.fire import Fire
from scarline.spread.outlook import Outlook
from scarline.spread.outputs import palette
from scarline.spread.outputs.polygons import LEVELS, Outline, outline
from scarline.spread.outputs.sketch import MOST_LABELS, Sketch

NOTEBOOK_OUTLINES = 50


class Sheets:
    def __init__(self, outlook: Outlook, summary: dict[str, Any], outlines: list[list[Outline]]) -> None:
        """`outlines` are those of the first fires, or of all."""
        self.outlook = outlook
        self.outlines = {
            fire.active.number: each for fire, each in zip(outlook.fires, outlines, strict=False)
        }
        self.shared = shared_values(outlook, summary)
        self.assets = None if outlook.assets is None else shapely.STRtree(outlook.assets["geometry"])

    def write(self, path: Path, fire: Fire) -> None:
        render(path, "forecast_sheet.html", **self.shared, fire=fire, sketch=self.sketch(fire))

    def sketch(self, fire: Fire) -> dict[str, Any]:
        shapes, names = np.array([], object), []
        if self.outlook.assets is not None:
            from scarline.spread.briefing.features import on_map

            rows, shapes = on_map(self.assets, fire.active, fire.map)
            shapes = shapes[np.argsort(rows)]  # the most threatened first
            names = self.outlook.assets["name"].iloc[np.sort(rows)[: 4 * MOST_LABELS]].tolist()
        return Sketch(fire, self.outlook.situation, self.outlines).drawing(shapes, names)


def shared_values(outlook: Outlook, summary: dict[str, Any]) -> dict[str, Any]:
    """What every view of a forecast is filled with."""
    return {"outlook": outlook, "summary": summary, "levels": LEVELS, "palette": palette, "wording": wording}


def notebook_view(outlook: Outlook) -> str:
    sheets = Sheets(outlook, outlook.summary(), [outline(fire) for fire in outlook.fires[:NOTEBOOK_OUTLINES]])
    sketches = [sheets.sketch(fire) for fire in outlook.fires[:1]]
    return fill("forecast_notebook.html", **sheets.shared, sketches=sketches)
