"""`scarline burns`."""

from pathlib import Path
from typing import Annotated, Any

from scarline.cli.console import OutFolder, console, progress_bar, show_notice, show_page
from scarline.cli.options import CATALOGS, READING, Source, area_option, option, source

BANDS, READY = "Band files, in place of scenes", "Ready maps, in place of scenes"
FETCH = "Fetch scenes of --area, in place of files"


def burns(
    out: OutFolder,
    pre: Annotated[
        list[Source] | None,
        source("SCENE", "Before the fire: a folder, archive, multi-band file or URL. Repeat to composite."),
    ] = None,
    post: Annotated[list[Source] | None, source("SCENE", "After the fire, likewise.")] = None,
    area: Annotated[str | None, area_option()] = None,
    pre_dates: Annotated[
        str | None, option("FIRST/LAST", "Days before the fire, as in 2021-05-01/2021-05-25.", panel=FETCH)
    ] = None,
    post_dates: Annotated[str | None, option("FIRST/LAST", "Days after the fire.", panel=FETCH)] = None,
    sensor: Annotated[
        str | None,
        option("NAME", "sentinel-2, landsat or modis. Default: the clearer of the first two.", panel=FETCH),
    ] = None,
    catalog: Annotated[str | None, option("NAME", CATALOGS, panel=FETCH)] = None,
    detections: Annotated[
        list[Path] | None, option("FILE", "Active-fire points, which pick out the real fires.")
    ] = None,
    reference: Annotated[Source | None, source("FILE", "A perimeter to score the map against.")] = None,
    threshold: Annotated[
        float | None, option("DNBR", "A fixed cut, such as 0.1. Default: chosen from the scene.")
    ] = None,
    max_cloud: Annotated[
        float, option("PERCENT", "Of several scenes, leave out the cloudier. Default: 10.")
    ] = 10,
    pre_nir: Annotated[Source | None, source("FILE", "Near infrared, before.", panel=BANDS)] = None,
    pre_swir: Annotated[Source | None, source("FILE", "Shortwave (2.2 µm), before.", panel=BANDS)] = None,
    pre_qa: Annotated[Source | None, source("FILE", "QA_PIXEL or SCL, before.", panel=BANDS)] = None,
    post_nir: Annotated[Source | None, source("FILE", "Near infrared, after.", panel=BANDS)] = None,
    post_swir: Annotated[Source | None, source("FILE", "Shortwave (2.2 µm), after.", panel=BANDS)] = None,
    post_qa: Annotated[Source | None, source("FILE", "QA_PIXEL or SCL, after.", panel=BANDS)] = None,
    dnbr: Annotated[Source | None, source("FILE", "A dNBR, scaled by 1000 or not.", panel=READY)] = None,
    burn_dates: Annotated[
        list[Source] | None, source("PATH", "MCD64A1: a file, or a folder of months.", panel=READY)
    ] = None,
    start: Annotated[str | None, option("DATE", "First day of the burn dates.", panel=READY)] = None,
    end: Annotated[str | None, option("DATE", "Last day of the burn dates.", panel=READY)] = None,
    scale: Annotated[
        float | None, option("X", "Stored number to reflectance, if the files do not say.", panel=READING)
    ] = None,
    offset: Annotated[float | None, option("Y", "Added after --scale.", panel=READING)] = None,
    pre_offset: Annotated[float | None, option("Y", "Overrules the offset before.", panel=READING)] = None,
    post_offset: Annotated[float | None, option("Y", "Overrules the offset after.", panel=READING)] = None,
) -> None:
    """Map burn scars and their severity from scenes before and after a fire.

    Give scenes, band files or a ready map; or --area and dates, to fetch scenes. A raster may be a URL.
    """
    options = {name: value for name, value in locals().items() if name != "out"}
    from scarline.burns import map_burns

    with progress_bar() as progress:
        summary = map_burns(**options, progress=progress).save(out, progress)
    show_burns(summary)
    show_page(out)


def show_burns(summary: dict[str, Any]) -> None:
    subject, count = "Simulated scenes: " if summary["simulated"] else "", summary["scar_count"]
    found = f"{summary['burned_ha']:,.1f} ha burned, in {count:,} scar{'s' * (count != 1)}"
    console.print(f"{subject}{found if count else 'No scar found'}.", style="bold")
    classes = summary.get("severity", []) if count else []
    parts = {
        item["name"] if item["code"] else "unburned or faint": item["hectares"] for item in classes[::-1]
    }
    for name, hectares in (parts | summary.get("burned_ha_by_year", {})).items():
        console.print(f"  {name:<18}{hectares:>12,.1f} ha")
    if summary["unknown_ha"]:
        console.print(f"{summary['unknown_ha']:,.1f} ha are unknown: cloud, snow, water or no data.")
    if reference := summary["reference"]:
        for name, row in (
            ("Against the reference", reference),
            ("dNBR above 0.10", reference["fixed_cut_0.10"]),
        ):
            if row:
                iou, precision, recall = (
                    "none" if row[key] is None else f"{row[key]:.2f}"
                    for key in ("iou", "precision", "recall")
                )
                console.print(f"{name}: IoU {iou}, precision {precision}, recall {recall}.")
    if summary.get("doubts"):
        show_notice(" ".join(["The evidence is weak.", *summary["doubts"]]))
    for notice in summary["notices"]:
        show_notice(notice)
