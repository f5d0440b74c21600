"""Run the network over each fire, on a grid large enough to hold all that matters."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from affine import Affine

from scarline.errors import InputError
from scarline.locations import UnreachableError
from scarline.spread.channels import CELL_M, Spots, draw, grid_transform, spots_around
from scarline.spread.context import describe_fires
from scarline.spread.fire_map import FireMap, check_size, toward_neighbours, toward_rim
from scarline.spread.model import STRIDE, Model
from scarline.spread.situation import ActiveFire, Situation
from scarline.spread.steering import layers_in, steer, steering_terms
from scarline.spread.surroundings import Layers, coming_wind, fire_grid, heights

# Reaches in cells, tried in turn until one cuts nothing off; each for fires of fewer detections than this.
REACHES = {19: 6, 31: 30, 48: np.inf, 80: np.inf}
# Training patches reach about 10 km. Beyond that the network cannot tell distance, and gives a flat floor.
LEARNED_CELLS, DECAY_CELLS = 27, 11
NEGLIGIBLE = 0.005
SECOND_VIEW_DETECTIONS = 10  # averaging in a transposed view adds a little skill, at twice the cost
TILE_CELLS, HALO_CELLS = 384, 80  # the halo covers the network's reach and that of its inputs


class Mapper:
    """Maps the fires of one situation. Safe to call from several threads."""

    def __init__(
        self,
        situation: Situation,
        fires: Sequence[ActiveFire],
        model: Model,
        layers: Layers,
        delivered: np.ndarray | None = None,
    ) -> None:
        self.situation, self.model, self.layers = situation, model, layers
        self.context = model.select(describe_fires(situation, delivered))
        self.wind = coming_wind(layers, situation, fires) if layers.weather else None
        self.failures: dict[str, InputError] = {}

    def __call__(self, fire: ActiveFire) -> FireMap:
        for reach in [reach for reach, most in REACHES.items() if self.situation.detections_24h(fire) < most]:
            fire_map, cut_short = self.within(reach, fire)
            if not cut_short:
                break
        return fire_map

    def within(self, reach: int, fire: ActiveFire, steered: bool = True) -> tuple[FireMap, bool]:
        """Map `reach` cells around a fire, and say whether that cut off anything that matters."""
        spots = spots_around(self.situation, fire, 1.5 * reach + STRIDE)
        front = spots.position[spots.facts["own_front"]]
        (top, height), (left, width) = (_span(axis, reach) for axis in (front.imag, front.real))
        check_size(fire, (height, width), CELL_M)
        probability, own, lead = np.zeros((3, height, width), np.float32)
        own += reach
        burned = np.zeros((height, width), bool)
        for rows, columns in product(_tiles(height), _tiles(width)):
            kept, core = (rows.fills, columns.fills), (rows.core, columns.core)
            origin = np.complex64(complex(left + columns.sees.start, top + rows.sees.start))
            drawing = draw(Spots(spots.position - origin, spots.facts), (len(rows.sees), len(columns.sees)))
            if drawing.own_distance.min() < reach:
                probability[kept] = self._predict(drawing.channels, fire)[core]
                own[kept], burned[kept] = drawing.own_distance[core], drawing.burned[core]
                lead[kept] = (drawing.other_distance - drawing.own_distance)[core]

        probability *= np.exp(-np.maximum(own - LEARNED_CELLS, 0) / DECAY_CELLS)
        transform = grid_transform(left, top)
        terms = self.terms(fire, transform, probability, burned) if steered and self.covers(fire) else {}
        probability = steer(probability, terms, self.model.card["steering"]) * toward_neighbours(
            lead * CELL_M
        )
        inside = toward_rim(own * CELL_M, (reach - 1) * CELL_M)
        cut_short = bool((probability[(inside < 1) & (own < reach)] > NEGLIGIBLE).any())
        return FireMap(probability * inside, lead * CELL_M, burned, transform, layers_in(terms)), cut_short

    def _predict(self, channels: np.ndarray, fire: ActiveFire) -> np.ndarray:
        context = self.context[fire.number]
        upright = self.model.predict(channels, context)
        if self.situation.detections_24h(fire) < SECOND_VIEW_DETECTIONS:
            return upright
        return (upright + self.model.predict(channels.swapaxes(1, 2), context).T) / 2

    def covers(self, fire: ActiveFire) -> bool:
        """Whether any of the layers may have values at the fire."""
        return self._has_dem(fire) or (
            self.wind is not None and bool(np.isfinite(self.wind[fire.front]).any())
        )

    def _has_dem(self, fire: ActiveFire) -> bool:
        front = self.situation.latitude[fire.front], self.situation.longitude[fire.front]
        return bool(self.layers.dem and self.layers.dem_spans(*front).any())

    def terms(
        self, fire: ActiveFire, transform: Affine, probability: np.ndarray, burned: np.ndarray
    ) -> dict[str, np.ndarray]:
        ground = None
        if self._has_dem(fire):
            try:
                ground = heights(self.layers, fire_grid(fire, transform, burned.shape))
            except UnreachableError:
                raise
            except InputError as error:  # raised by the caller if no fire has heights
                self.failures.setdefault("dem", error)
        return steering_terms(self.situation, fire, transform, probability, burned, self.wind, ground)


def _span(positions: np.ndarray, reach: int) -> tuple[int, int]:
    """The first cell, and a count of cells that suits the network."""
    first, last = round(positions.min()) - reach, round(positions.max()) + reach
    count = -(-(last - first + 1) // STRIDE) * STRIDE
    return first - (count - (last - first + 1)) // 2, count


class Tile(NamedTuple):
    sees: range
    fills: slice
    core: slice
    """Where the cells that it fills lie among those that it sees."""


def _tiles(size: int) -> list[Tile]:
    step = size if size <= TILE_CELLS + 2 * HALO_CELLS else TILE_CELLS
    tiles = []
    for start in range(0, size, step):
        seen = range(max(start - HALO_CELLS, 0), min(start + step + HALO_CELLS, size))
        tiles.append(
            Tile(seen, slice(start, start + step), slice(start - seen.start, start - seen.start + step))
        )
    return tiles
