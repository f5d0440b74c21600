"""Prepare fires for the paper's networks."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from scarline.detections.archives import Archive, read_archives
from scarline.errors import InputError
from scarline.layers.land_cover import codes_in
from scarline.progress import Progress, silent
from scarline.report.folder import output_folder, write_json
from scarline.spread.daily.channels import LAYER_OF, Days, available, channels_or_gaps, expand, land_cover
from scarline.spread.daily.export import ProgressionExport
from scarline.spread.daily.progressions import Progression, from_detections, from_perimeters
from scarline.spread.daily.store import FORMAT_VERSION, write_about, write_fire
from scarline.spread.provenance import places_by_month
from scarline.spread.surroundings import Layers, where_possible


def prepare(
    paths: Sequence[Path],
    out: Path,
    layers: Layers,
    *,
    perimeters: bool = False,
    channels: Sequence[str] | None = None,
    cell_m: float = 150,
    rate_m: float | None = None,
    columns: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write the fires' daily maps and channels, their progression and a page to `out`; return the summary."""
    if perimeters and rate_m:
        raise InputError("--spread-rate applies to detections, not to perimeters. Leave it out.")

    def each_fire() -> Iterator[Progression]:
        fires: Iterator[Progression]
        if perimeters:
            fires = (fire for path in paths for fire in from_perimeters(path, cell_m, layers))
        else:
            fires = _each_once(read_archives(paths, columns, layers.date_order), cell_m, rate_m)
        seen = Counter[str]()
        for fire in fires:
            progress(f"Preparing {fire.name}", seen.total(), max(len(paths), seen.total() + 1))
            seen[fire.name] += 1
            yield fire if seen[fire.name] == 1 else replace(fire, name=f"{fire.name}_{seen[fire.name]}")

    classes = _classes(layers, each_fire()) if layers.land_cover else []
    names: list[str] | None = None
    failures: dict[str, InputError] = {}
    described, digest = [], hashlib.sha256()
    with output_folder(out, "prepare") as fresh:
        export = ProgressionExport(fresh)
        for fire in each_fire():
            if not fire.burning.any():
                continue
            own = layers.for_fire(fire.name)
            names = _chosen(own, channels) if names is None else names
            cover: dict[str, float] = {}
            days = Days(fire.grid, fire.edges, fire.burning)
            write_fire(fresh, fire, channels_or_gaps(own, days, names, classes, cover, failures))
            digest.update(fire.name.encode() + fire.observed.tobytes() + np.packbits(fire.burning).tobytes())
            described.append(_describe(fire) | {"cover": cover})
            export.add(fire)
        if names is None:
            raise InputError(
                f"{', '.join(map(str, paths[:3]))}: no fire has enough days. It takes two daily perimeters, "
                "or 30 detections over three days."
            )
        for layer, error in failures.items():
            if not any(fire["cover"].get(layer, 1) for fire in described):
                raise error
        about = {
            "source": "perimeters" if perimeters else "detections",
            "protocol": "paper" if layers.nearest else "held-out",
            "cell_m": cell_m,
            "spread_rate_m": rate_m,
            "variables": names,
            "land_cover_classes": classes,
            "channels": expand(names, classes),
            "fingerprint": digest.hexdigest()[:16],
            "fires": described,
        }
        write_about(fresh, about)
        summary = about | {"format_version": FORMAT_VERSION, "notices": [*layers.notes, *_gaps(described)]}
        export.finish(summary)
        write_json(fresh / "summary.json", summary)
    return summary


def _each_once(archives: Iterator[Archive], cell_m: float, rate_m: float | None) -> Iterator[Progression]:
    """One fire from two records could land in both the training and the test fold."""
    earlier: list[Archive] = []
    for archive in archives:
        for other in earlier:
            if archive.without(other).rows["held_out"].any():
                raise InputError(
                    f"{other.name} and {archive.name} hold fires of the same place and time. "
                    "Put their files in one folder, or leave one out."
                )
        earlier.append(archive)
        yield from from_detections(archive, cell_m, rate_m)


def _chosen(layers: Layers, wanted: Sequence[str] | None) -> list[str]:
    held = available(layers)
    for name in set(wanted or []) - {"fire", *held}:
        raise InputError(
            f"The layers given hold no channel {name!r}. They hold: {', '.join(['fire', *held])}."
        )
    names = [name for name in held if wanted is None or name in wanted]
    for layer in set(layers.given) - {LAYER_OF[name] for name in names}:
        raise InputError(f"--{layer.replace('_', '-')} gives none of the channels in use. Leave it out.")
    return names


def _classes(layers: Layers, fires: Iterator[Progression]) -> list[int]:
    codes = where_possible(lambda fire: codes_in(land_cover(layers.for_fire(fire.name), fire.grid)), fires)
    return sorted({code for each in codes for code in each or []})


def _describe(fire: Progression) -> dict[str, Any]:
    count = len(fire.days)
    return {
        "name": fire.name,
        "first_day": f"{fire.days[0]:%Y-%m-%d}",
        "shape": list(fire.grid.shape.yx),
        "observed": fire.observed.tolist(),
        "burned_ha": round(float(fire.burning.any(axis=0).sum()) * fire.grid.affine.a**2 / 10_000),
        "spread_rate_m": fire.rates_m and [round(rate) for rate in fire.rates_m],
        "months": places_by_month([fire.latitude] * count, [fire.longitude] * count, fire.days),
    }


def _gaps(fires: list[dict[str, Any]]) -> Iterator[str]:
    for name in dict.fromkeys(name for fire in fires for name in fire["cover"]):
        if partial := [fire["name"] for fire in fires if fire["cover"].get(name, 1) < 0.95]:
            yield (
                f"{name} is partly or wholly missing for {len(partial)} of {len(fires)} fires, such as "
                f"{partial[0]}. The networks see its training mean there."
            )
