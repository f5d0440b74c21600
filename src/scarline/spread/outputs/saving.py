"""Write an outlook's files."""

import os
from itertools import chain
from pathlib import Path

from rasterio.crs import CRS

from scarline.progress import Progress
from scarline.report.folder import output_folder, write_json
from scarline.report.rasters import write_raster
from scarline.report.spreadsheets import write_csv
from scarline.sources.credits import in_one_line
from scarline.spread.fire import Fire
from scarline.spread.outlook import ASSET_FIELDS, Outlook
from scarline.spread.outputs.page import write_page
from scarline.spread.outputs.polygons import Outline, outline
from scarline.spread.outputs.sheets import Sheets
from scarline.spread.outputs.styles import qgis_style
from scarline.spread.outputs.vectors import write_vectors
from scarline.threads import map_in_threads


def save_outlook(outlook: Outlook, folder: str | os.PathLike[str], progress: Progress) -> None:
    summary = outlook.summary()
    about = {name: summary[name] for name in ("as_of", "valid_until", "meaning", "caution")}
    about |= {"satellites": ", ".join(outlook.satellites), "format_version": str(summary["format_version"])}
    about |= {"layers": ", ".join(summary["layers"]) or "none"}
    about |= {"credits": in_one_line(outlook.credits)}
    about |= {"data": "simulated"} if outlook.simulated else {}
    style = qgis_style("raster")
    with output_folder(folder, "forecast") as fresh:
        (fresh / "fires").mkdir()
        (fresh / "sheets").mkdir()

        def write_fire(fire: Fire) -> list[Outline]:
            _write_probability(fresh / fire.raster, fire, about)
            (fresh / fire.raster).with_suffix(".qml").write_text(style, encoding="utf-8")
            return outline(fire)

        by_fire = map_in_threads(write_fire, outlook.fires, progress, "Writing maps")
        sheets, outlines = Sheets(outlook, summary, by_fire), list(chain(*by_fire))
        for done, fire in enumerate(outlook.fires):
            progress("Writing sheets", done, len(outlook.fires))
            sheets.write(fresh / fire.sheet, fire)
        progress("Writing the page", 0, 1)
        write_vectors(fresh, outlook, summary, outlines, about)
        if outlook.assets is not None:
            write_csv(fresh / "assets.csv", outlook.assets[ASSET_FIELDS])
        write_page(fresh / "index.html", outlook, summary, outlines)
        write_json(fresh / "summary.json", summary)


def _write_probability(path: Path, fire: Fire, about: dict[str, str]) -> None:
    write_raster(
        path,
        fire.map.probability,
        transform=fire.map.transform,
        crs=CRS.from_wkt(fire.active.wkt),
        units="probability",
        description=fire.meaning,
        tags=about,
    )
