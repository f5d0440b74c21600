"""Prepare fires for the paper's networks, as one task a fire."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scarline.detections.archives import read_archives
from scarline.errors import InputError
from scarline.locations import SomePath, as_paths
from scarline.progress import Progress, silent
from scarline.report.folder import output_folder, write_json, written_before
from scarline.sources.credits import saved_credits
from scarline.spread.daily.channels import LAYER_OF, available, expand
from scarline.spread.daily.export import Prepared, write_overview
from scarline.spread.daily.one_fire import FireTask, Recipe, classes_at, prepare_fire, unpack
from scarline.spread.daily.perimeters import from_perimeters
from scarline.spread.daily.progressions import Fire, from_archives
from scarline.spread.daily.store import FORMAT_VERSION, write_about
from scarline.spread.portable import portable
from scarline.spread.surroundings import Layers
from scarline.tables import DateOrder
from scarline.tasks import Runner, open_runner


def prepare(
    fires: SomePath | Sequence[SomePath],
    out: SomePath,
    *,
    perimeters: bool = False,
    spread_rate: float | None = None,
    cell_size: float = 150,
    channels: Sequence[str] | None = None,
    protocol: str | None = None,
    weather: SomePath | Sequence[SomePath] | None = None,
    dem: SomePath | None = None,
    land_cover: SomePath | None = None,
    ndvi: SomePath | None = None,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Prepared:
    """Write the fires' daily maps and channels, their progression and a page to `out`.

    The keywords are the options of ``scarline prepare``. An interrupted run resumes.
    """
    if perimeters and spread_rate:
        raise InputError("--spread-rate applies to detections, not to perimeters. Leave it out.")
    paths, out = as_paths(fires), Path(out)
    cell_size, spread_rate = float(cell_size), spread_rate and float(spread_rate)
    layers = Layers(weather, dem, land_cover, ndvi, units or {}, date_order, nearest=protocol == "paper")
    written_before(out, "prepare")  # an unusable folder is refused before the slow work
    with open_runner(scheduler, progress, keep_in=out) as runner, output_folder(out, "prepare") as fresh:
        found: Iterable[Fire]
        if perimeters:
            found = (fire for path in paths for fire in from_perimeters(path, cell_size, layers))
        else:
            archives = read_archives(paths, columns, date_order, progress)
            found = from_archives(archives, cell_size, spread_rate, layers.notify)
        tasks = list(_tasks(found, layers, progress))
        if not tasks:
            raise _too_few(paths)
        names = _chosen(layers.for_fire(tasks[0].fire.name), channels)
        classes = _classes(runner, tasks, layers) if "land_cover" in names else []
        results = runner.map(prepare_fire, tasks, Recipe(portable(layers), names, classes), step="Preparing")
        described, outlines, fingerprint = _gather(results, fresh, layers)
        if not described:
            raise _too_few(paths)
        about = {
            "source": "perimeters" if perimeters else "detections",
            "protocol": "paper" if layers.nearest else "held-out",
            "cell_m": cell_size,
            "spread_rate_m": spread_rate,
            "variables": names,
            "land_cover_classes": classes,
            "channels": expand(names, classes),
            "fingerprint": fingerprint,
            "fires": described,
        }
        progress("Writing", 0, 1)
        write_about(fresh, about)
        notices = [*sorted(layers.notes), *_gaps(described)]
        summary = about | {"format_version": FORMAT_VERSION, "notices": notices}
        summary["credits"] = saved_credits([*paths, *layers.weather_paths, dem, land_cover, ndvi])
        write_overview(fresh, summary, outlines)
        write_json(fresh / "summary.json", summary)
    return Prepared(out, summary)


def _tasks(fires: Iterable[Fire], layers: Layers, progress: Progress) -> Iterator[FireTask]:
    taken: set[str] = set()
    for fire in fires:
        progress("Finding fires", len(taken), len(taken) + 1)
        name, copies = fire.name, 1
        while name.casefold() in taken:  # names become folders, which some disks compare without case
            name = f"{fire.name}_{(copies := copies + 1)}"
        taken.add(name.casefold())
        own = layers.for_fire(name)
        yield FireTask(replace(fire, name=name), None if own is layers else portable(own))


def _too_few(paths: Sequence[Path]) -> InputError:
    return InputError(
        f"{', '.join(map(str, paths[:3]))}: no fire has enough days. It takes two daily perimeters, "
        "or 30 detections over three days."
    )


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


def _classes(runner: Runner, tasks: Sequence[FireTask], layers: Layers) -> list[int]:
    found = list(runner.map(classes_at, tasks, portable(layers), step="Listing land cover"))
    if all("failure" in each for each in found):
        raise InputError(found[0]["failure"])
    return sorted({code for each in found for code in each.get("codes", [])})


def _gather(
    results: Iterable[dict[str, Any] | None], folder: Path, layers: Layers
) -> tuple[list[dict[str, Any]], list[dict[str, Any]], str]:
    """Put each fire's files in `folder`. Return the fires' descriptions, outlines and joint fingerprint."""
    described, outlines, digest = [], [], hashlib.sha256()
    failures: dict[str, str] = {}
    for result in filter(None, results):
        unpack(result["files"], folder)
        described.append(result["description"])
        outlines += result["outlines"]
        digest.update(result["identity"])
        failures = result["failures"] | failures
        for note in result["notes"]:
            layers.notify(note)
    for channel, failure in failures.items():
        if not any(fire["cover"].get(channel, 1) for fire in described):
            raise InputError(failure)
    return described, outlines, digest.hexdigest()[:16]


def _gaps(fires: list[dict[str, Any]]) -> Iterator[str]:
    for name in dict.fromkeys(name for fire in fires for name in fire["cover"]):
        if partial := [fire["name"] for fire in fires if fire["cover"].get(name, 1) < 0.95]:
            yield (
                f"{name} is partly or wholly missing for {len(partial)} of {len(fires)} fires, such as "
                f"{partial[0]}. The networks see its training mean there."
            )
