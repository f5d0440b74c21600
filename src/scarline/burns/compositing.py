"""Read one side's scenes onto the grid, mask them, and join them into one view."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from odc.geo.geobox import GeoBox

from scarline.burns.change import NIR_STEP, View, strips, thinning
from scarline.burns.indices import nbr
from scarline.burns.names import MODIS
from scarline.burns.quality import ABSENT, CLEAR, CLOUD, states_of
from scarline.burns.scaling import check_reflectance
from scarline.burns.scenes import Scene
from scarline.errors import InputError
from scarline.layers.bands import Band
from scarline.layers.grid import blocks
from scarline.layers.notices import Notify
from scarline.layers.resampling import Kind, Tile, resample
from scarline.progress import Progress
from scarline.threads import map_in_threads

STRIP_ROWS = 512  # a whole number of the usual tiles, so that each is decompressed once
STACK_CELLS = 8_000_000
BRIGHTEST = 1.6  # above it lie the products' codes for saturation and fill


def composite(
    scenes: Sequence[Scene], grid: GeoBox, side: str, max_cloud: float, notify: Notify, progress: Progress
) -> tuple[View, list[dict[str, Any]]]:
    """Each band's median over the clear views of a cell, and a record of each scene."""
    clouds: list[float | None] = [None] * len(scenes)
    used = list(scenes)
    if len(scenes) > 1:
        clouds = map_in_threads(lambda scene: _cloud_percent(scene, grid), scenes, progress, "Finding cloud")
        used = _clear_enough(scenes, clouds, side, max_cloud, notify)
    view, counts = _read(used, grid, progress, f"Reading the {side}-fire scene")
    if len(scenes) == 1:
        clouds = [_percent(counts) if scenes[0].quality else None]
    if not counts[CLEAR]:
        raise InputError(
            f"{used[0].name} has no clear ground in the area: it is all cloud, snow, water or fill. "
            f"Choose another {side}-fire scene."
        )
    if any(scene.quality is None and scene.sensor is not MODIS for scene in used):
        notify("Scenes without a quality band were used as they are: thin cloud and shadow are not masked.")
    records = [
        {
            "name": scene.name,
            "sensor": scene.sensor and scene.sensor.name,
            "date": scene.day and scene.day.isoformat(),
            "scale": scene.nir.scale,
            "offset": scene.nir.offset,
            "cloud_percent": cloud,
            "used": any(scene is other for other in used),
        }
        for scene, cloud in zip(scenes, clouds, strict=True)
    ]
    return view, records


def _clear_enough(
    scenes: Sequence[Scene], clouds: Sequence[float | None], side: str, limit: float, notify: Notify
) -> list[Scene]:
    used = []
    for scene, cloud in zip(scenes, clouds, strict=True):
        if cloud is not None and cloud > limit:
            notify(f"{scene.name} was left out: it is {cloud:g}% cloud here, and --max-cloud is {limit:g}.")
        else:
            used.append(scene)
    if not used:
        raise InputError(
            f"Every {side}-fire scene is over {limit:g}% cloud here; the clearest has "
            f"{min(filter(None, clouds)):g}%. Raise --max-cloud, or choose a smaller --area or other scenes."
        )
    return used


def _cloud_percent(scene: Scene, grid: GeoBox) -> float | None:
    if scene.quality is None:
        return None
    parts = (_states(scene.quality, grid[rows, :]) for rows in strips(grid.shape.yx, STRIP_ROWS))
    return _percent(np.sum([_tally(states) for states in parts], axis=0))


def _tally(states: NDArray) -> list[int]:
    return [int(np.count_nonzero(states == state)) for state in range(ABSENT)]


def _percent(counts: NDArray) -> float | None:
    return round(float(100 * counts[CLOUD] / counts.sum()), 1) if counts.sum() else None


def _read(scenes: Sequence[Scene], grid: GeoBox, progress: Progress, step: str) -> tuple[View, NDArray]:
    shape = grid.shape.yx
    view = View(np.empty(shape, np.float32), np.empty(shape, np.uint16))
    sampled = thinning(shape, 20_000)

    def read(window: tuple[slice, slice]) -> tuple[list[list[NDArray]], NDArray]:
        cells, part = grid[window], view[window]
        stack = [(_reflectance(scene.nir, cells), _reflectance(scene.swir, cells)) for scene in scenes]
        states = [
            _states(scene.quality, cells) if scene.quality else np.full(cells.shape.yx, CLEAR, np.uint8)
            for scene in scenes
        ]
        samples = [
            [band[sampled][(state[sampled] == CLEAR) & ~np.isnan(band[sampled])] for band in bands]
            for bands, state in zip(stack, states, strict=True)
        ]
        for rows in strips(part.nbr.shape):
            for (nir, swir), state in zip(stack, states, strict=True):
                brighter = np.maximum(nir[rows], swir[rows])
                state[rows] |= np.isnan(brighter) * np.uint8(ABSENT)
                hidden = (state[rows] != CLEAR) | (brighter > BRIGHTEST)
                nir[rows][hidden] = swir[rows][hidden] = np.nan
            nir, swir = (_median([bands[index][rows] for bands in stack]) for index in (0, 1))
            part.nbr[rows] = nbr(nir, swir)
            part.nir_steps[rows] = np.fmax(nir, 0) / NIR_STEP + 0.5
        return samples, np.sum([_tally(state) for state in states], axis=0)

    width = max(STACK_CELLS // len(scenes) // STRIP_ROWS**2, 1) * STRIP_ROWS
    windows = [
        (rows, columns) for rows in strips(shape, STRIP_ROWS) for _, columns in blocks((1, shape[1]), width)
    ]
    results = map_in_threads(read, windows, progress, step)
    for number, scene in enumerate(scenes):
        for index, band in enumerate((scene.nir, scene.swir)):
            check_reflectance(band, np.concatenate([samples[number][index] for samples, _ in results]))
    return view, np.sum([counts for _, counts in results], axis=0)


def _reflectance(band: Band, grid: GeoBox) -> NDArray:
    def decode(band: Band, stored: NDArray) -> NDArray:
        # Files often lose their nodata tag. Every product fills with 0, or with a number far out of range.
        highest = 32767 if band.scale > 5e-5 else 65535
        for rows in strips(stored.shape):
            part = stored[rows]
            part[(part == 0) | (part <= -9999) | (part == highest)] = np.nan
            part *= np.float32(band.scale)
            part += np.float32(band.offset)
        return stored

    return _on_grid(band.tile(decode), grid, "continuous")


def _states(quality: Band, grid: GeoBox) -> NDArray:
    return states_of(quality, _on_grid(Tile(quality.grid, quality.read), grid, "classes"))


def _on_grid(tile: Tile, grid: GeoBox, kind: Kind) -> NDArray:
    """As `resample`, but without its copy where the grid is simply a part of the tile."""
    if grid.crs == tile.grid.crs:
        shift = ~tile.grid.affine @ grid.affine
        row, column = round(shift.f), round(shift.c)
        room = np.subtract(tile.grid.shape.yx, grid.shape.yx)
        if (
            shift.almost_equals(Affine.translation(column, row), 1e-7)
            and 0 <= row <= room[0]
            and 0 <= column <= room[1]
        ):
            return tile.read(slice(row, row + grid.height), slice(column, column + grid.width))
    return resample([tile], grid, kind)


def _median(layers: Sequence[NDArray]) -> NDArray:
    """As `np.nanmedian`, which is many times slower on a short axis."""
    if len(layers) == 1:
        return layers[0]
    ordered = np.sort(np.stack(layers, axis=-1))
    count = np.isfinite(ordered).sum(axis=-1, keepdims=True)
    middle = np.concatenate([(count - 1) // 2, count // 2], axis=-1)
    return np.take_along_axis(ordered, middle, axis=-1).mean(axis=-1)
