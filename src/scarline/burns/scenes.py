"""Sort files and bands into scenes, each with a near-infrared, a shortwave and perhaps a quality band."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from scarline.burns.deliveries import rasters_in
from scarline.burns.names import (
    NIR_WORDS,
    OTHER_SWIR,
    QUALITY_LABELS,
    SWIR_WORDS,
    Sensor,
    band_label,
    day_of,
    scene_name,
    sensor_of,
)
from scarline.burns.scaling import GivenScale, to_reflectance
from scarline.errors import InputError
from scarline.layers.bands import Band, open_bands, open_layer
from scarline.layers.notices import Notify
from scarline.layers.paths import SomePath, split_source
from scarline.locations import Url, location

MAX_SCENES = 100


@dataclass(frozen=True)
class Scene:
    """One view. `nir` and `swir` carry the scale and offset that give reflectance."""

    name: str
    sensor: Sensor | None
    day: date | None
    nir: Band
    swir: Band
    quality: Band | None


def find_scenes(paths: Sequence[SomePath], given: GivenScale, scratch: Path, notify: Notify) -> list[Scene]:
    """Open every scene in some folders, archives and multi-band files."""
    groups: dict[tuple[Path, str], list[Band]] = defaultdict(list)
    for path in paths:
        files = [open_bands(file)[0] for file in rasters_in(path, scratch)]
        # A stack's file name cannot tell which of its bands is which.
        bands = [band for file in files for band in file if len(file) == 1 or band_label(band.name)]
        if not any(map(_label, bands)):
            raise _unnamed_bands(path)
        for band in filter(_label, bands):
            groups[_folder_of(band.path), scene_name(band.path.stem)].append(band)
    if len(groups) > MAX_SCENES:
        raise InputError(f"{paths[0]} gives {len(groups)} scenes, and the limit is {MAX_SCENES}. Give fewer.")
    scenes = []
    for (folder, name), bands in groups.items():
        name = name or folder.name
        sensor = _sensor(bands)
        nir = _pick(bands, (*(sensor.nir if sensor else ()), *NIR_WORDS))
        swir = _pick(bands, (*(sensor.swir if sensor else ()), *SWIR_WORDS))
        if nir and swir:
            scenes.append(_scene(name, sensor, nir, swir, _pick(bands, QUALITY_LABELS), given, notify))
        elif sensor and (nir or swir):
            missing = (sensor.swir if nir else sensor.nir)[0].upper()
            raise InputError(
                f"The scene {name} in {folder.name} lacks band {missing}. Put it beside the rest."
            )
    if not scenes:
        raise _unnamed_bands(paths[0])
    return scenes


def loose_scene(
    nir: SomePath, swir: SomePath, quality: SomePath | None, given: GivenScale, notify: Notify
) -> Scene:
    """A scene from band files. A product's own quality band is used if it lies beside them."""
    nir, swir = location(nir), location(swir)
    bands = [_one_band(nir), _one_band(swir)]
    if nir == swir:
        raise InputError(f"{nir} is given as both bands. Give the near-infrared and the shortwave band.")
    sensor = _sensor(bands)
    for band, role, words, others in zip(
        bands,
        ("near-infrared", "shortwave"),
        (NIR_WORDS, SWIR_WORDS),
        (SWIR_WORDS, NIR_WORDS + OTHER_SWIR),
        strict=True,
    ):
        numbers = () if sensor is None else sensor.nir if words is NIR_WORDS else sensor.swir
        label = _label(band)
        if label in others or (label and sensor and label not in numbers + words):
            wanted = (numbers + words)[0].upper()
            raise InputError(f"By its name, {band.label} is not the {role} band of NBR. Give {wanted}.")
    place = split_source(swir)[0]
    file = place if isinstance(place, Url) else bands[1].path
    flags = _quality_beside(file) if quality is None else _one_band(quality)
    name = scene_name(bands[0].path.stem) or bands[0].path.absolute().parent.name
    return _scene(name, sensor, bands[0], bands[1], flags, given, notify)


def check_order(pre: Sequence[Scene], post: Sequence[Scene]) -> None:
    for before in pre:
        for after in post:
            if (before.nir.path.resolve(), before.nir.name) == (after.nir.path.resolve(), after.nir.name):
                raise InputError(f"{before.name} is given as both before and after. Give two scenes.")
            if before.day and after.day:
                # Users' own files may both bear the date of the fire.
                same_view = before.day == after.day and sensor_of(before.name) and sensor_of(after.name)
                if before.day > after.day or same_view:
                    raise InputError(
                        f"The pre-fire scene {before.name} ({before.day}) is not earlier than the post-fire "
                        f"scene {after.name} ({after.day}). Exchange them, or choose other scenes."
                    )


def _scene(
    name: str,
    sensor: Sensor | None,
    nir: Band,
    swir: Band,
    quality: Band | None,
    given: GivenScale,
    notify: Notify,
) -> Scene:
    nir, swir = (to_reflectance(band, sensor, given, notify) for band in (nir, swir))
    folder = _folder_of(nir.path).name
    day = day_of(name) or (day_of(folder) if sensor_of(folder) else None)
    return Scene(name, sensor, day, nir, swir, quality)


def _label(band: Band) -> str | None:
    is_numbered = band.name.startswith("#")
    return None if is_numbered else band_label(band.name) or band_label(band.path.stem)


def _sensor(bands: Sequence[Band]) -> Sensor | None:
    labels = [_label(band) for band in bands]
    names = " ".join(band.label for band in bands)
    return sensor_of(names) or sensor_of(_folder_of(bands[0].path).name) or sensor_of(names, labels)


def _folder_of(file: Path) -> Path:
    """Sentinel-2 spreads one scene over a folder for each cell size."""
    folder = file.absolute().parent
    return folder.parent if re.fullmatch(r"R[126]0m", folder.name) else folder


def _pick(bands: Sequence[Band], labels: Sequence[str]) -> Band | None:
    """The finest band with the first of `labels` that is present."""
    for label in labels:
        if matches := [band for band in bands if _label(band) == label]:
            if len({(band.path, band.name) for band in matches}) > len({band.grid for band in matches}):
                raise InputError(
                    f"{matches[0].label} and {matches[-1].label} are both band {label.upper()} of one scene. "
                    "Keep one, or give each date a file or folder of its own."
                )
            return min(matches, key=lambda band: abs(band.grid.affine.determinant))
    return None


def _one_band(path: SomePath) -> Band:
    bands = open_layer(path)
    if len(bands) > 1:
        raise InputError(f"{path} holds several rasters. Name one file, or give scenes to --pre and --post.")
    part = split_source(path)[1]
    return replace(bands[0], name=bands[0].name or f"#{part}") if part else bands[0]


def _quality_beside(band: Path | Url) -> Band | None:
    """A server's folder cannot be listed, so there only the file's own bands count."""
    files: list[Path | Url] = [band]
    if isinstance(band, Path):
        files += [
            file
            for file in band.parent.iterdir()
            if file.suffix == band.suffix
            and band_label(file.stem) in QUALITY_LABELS
            and scene_name(file.stem) == scene_name(band.stem)
        ]
    return _pick([each for file in files for each in open_bands(file)[0]], QUALITY_LABELS)


def _unnamed_bands(path: SomePath) -> InputError:
    return InputError(
        f"{path} has no bands named as near-infrared and shortwave: NIR and SWIR2, or a sensor's own "
        "names. Name them with --pre-nir, --pre-swir, --post-nir and --post-swir; FILE#2 is a file's band 2."
    )
