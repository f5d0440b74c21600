"""Lay out one fire's map for drawing as SVG, north up."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import contourpy
import numpy as np
import shapely

from scarline.longitudes import wrapped
from scarline.report.pictures import scale_bar
from scarline.spread.briefing.gazetteer import gazetteer
from scarline.spread.fire import Fire
from scarline.spread.outputs.palette import AGES, NEW_GROUND_COLOURS, OLD_GROUND_COLOURS, age_classes
from scarline.spread.outputs.polygons import LEVELS, Outline, closed_scar
from scarline.spread.situation import Situation

SIZE = np.array([700, 520])
MARGIN_M = 4_000
MOST_LABELS = 14
LABEL_ROOM = np.array([90, 14])


class Sketch:
    """Positions are in the picture's units, unless they are called cells."""

    def __init__(self, fire: Fire, situation: Situation, outlines: Mapping[int, Sequence[Outline]]) -> None:
        """`outlines` are by the fires' numbers. A neighbour in view is drawn too, or it would look dead."""
        self.fire, self._to_cells = fire, ~fire.map.transform
        self._front = self._cells(
            situation.longitude[fire.active.front], situation.latitude[fire.active.front]
        )
        widest = shapely.get_coordinates([each.whole for each in outlines[fire.active.number][:1]])
        shown = np.vstack([self._front, self._cells(*widest.T)])
        low, high = shown.min(axis=0), shown.max(axis=0)
        self._scale = (SIZE / (high - low + 2 * MARGIN_M / fire.map.transform.a)).min()
        self._corner = (low + high - SIZE / self._scale) / 2
        self.width_m = SIZE[0] / self._scale * fire.map.transform.a

        rows = situation.around(fire.active, 0.6 * self.width_m)
        rows = rows[situation.front[rows]]
        self._age = age_classes(situation.age_h[rows])
        self._detections = self._cells(situation.longitude[rows], situation.latitude[rows])
        self._outlines = [
            each for other in np.unique(situation.fire[rows]) for each in outlines.get(other, [])
        ]

    def _cells(self, longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        metres = self.fire.active.projection.transform(longitude, latitude)
        return np.column_stack(self._to_cells @ metres) - 0.5

    def _place(self, cells: np.ndarray) -> np.ndarray:
        return ((cells - self._corner) * self._scale).round(1)

    def _path(self, points: np.ndarray, line: np.ndarray) -> str:
        """`line` numbers the line that each point belongs to."""
        lengths = np.bincount(line).tolist()
        pattern = "".join("M" + "%.1f,%.1f " * length for length in lengths if length)
        return pattern % tuple(self._place(points).ravel().tolist())

    def _band(self, shape: shapely.Geometry) -> str:
        rings = shapely.get_rings(shapely.get_parts(shapely.get_parts(shape)))
        points, ring = shapely.get_coordinates(rings, return_index=True)
        return self._path(self._cells(*points.T), ring)

    def _scar(self) -> str:
        contours = contourpy.contour_generator(z=closed_scar(self.fire), line_type="ChunkCombinedOffset")
        (points,), (starts,) = cast(Any, contours.lines(0.5))
        return self._path(points, np.arange(len(starts) - 1).repeat(np.diff(starts)))

    def _lines(self, lines: np.ndarray) -> str:
        return self._path(*shapely.get_coordinates(lines, return_index=True))

    def _dots(self, cells: np.ndarray) -> str:
        return "M%.1f,%.1fh.1" * len(cells) % tuple(self._place(cells).ravel().tolist())

    def drawing(self, assets: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
        """`assets` are in cells from the map's corner, and the first of them get `names` as labels."""
        assets = shapely.transform(assets, lambda cells: cells - 0.5)
        parts = shapely.get_parts(shapely.get_parts(assets))
        dimensions = shapely.get_dimensions(parts)
        return {
            "size": SIZE,
            "scar": self._scar(),
            "bands": [
                (self._band(shape), colours[LEVELS.index(each.level)])
                for each in self._outlines
                for shape, colours in [
                    (each.new_ground, NEW_GROUND_COLOURS),
                    (each.old_ground, OLD_GROUND_COLOURS),
                ]
            ],
            "detections": [
                (self._dots(self._detections[self._age == age]), AGES[age][2]) for age in (2, 1, 0)
            ],
            "dot": round(float(np.clip(self._scale / 2.5, 1.5, 6)), 1),
            "asset_points": self._dots(shapely.get_coordinates(parts[dimensions == 0])),
            "asset_lines": self._lines(np.append(parts[dimensions == 1], shapely.get_rings(parts))),
            "labels": list(self._labels(assets[: len(names)], names)),
            "graticule": list(self._graticule()),
            "scale": scale_bar(self.width_m),
            "bearing": self.fire.heading.bearing,
        }

    def _labels(self, assets: np.ndarray, names: Sequence[str]) -> Iterator[tuple[float, float, str, bool]]:
        """Each with whether it is an asset's. One that would overlap an earlier one is left out."""
        places = gazetteer()
        near = places.around(self.fire.latitude, self.fire.longitude, self.width_m)[: 4 * MOST_LABELS]
        front = shapely.multipoints(self._front) if len(assets) else None
        on_assets = shapely.get_coordinates(shapely.shortest_line(assets, front))[::2]
        spots = self._place(
            np.vstack([on_assets, self._cells(places.longitude[near], places.latitude[near])])
        )
        texts = [*names, *(places.names[index] for index in near)]
        taken: list[int] = []
        for index in np.flatnonzero(((spots > 15) & (spots < SIZE - 15)).all(axis=1)).tolist():
            is_free = not (abs(spots[taken] - spots[index]) < LABEL_ROOM).all(axis=1).any()
            if is_free and len(taken) < MOST_LABELS and texts[index] not in (texts[each] for each in taken):
                taken.append(index)
                yield spots[index, 0].item(), spots[index, 1].item(), texts[index], index < len(names)

    def _graticule(self) -> Iterator[tuple[str, float, float, str]]:
        """Lines of latitude and longitude, each with the place and the text of its label."""
        latitude, longitude = self.fire.latitude, self.fire.longitude
        height = self.width_m / 111_000
        for axis, (middle, span) in enumerate(
            [(longitude, height / math.cos(math.radians(latitude))), (latitude, height)]
        ):
            step = next((step for step in (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2) if span / step < 6), 10)
            values = (round(middle / step) + np.arange(-5, 6)) * step
            across = np.resize([-height, height], 2 * len(values)) / 2
            ends = (
                (values.repeat(2), latitude + across) if axis == 0 else (longitude + across, values.repeat(2))
            )
            start, end = self._place(self._cells(*ends)).reshape(-1, 2, 2).transpose(1, 0, 2)
            slope = (end - start)[:, axis] / (end - start)[:, 1 - axis]
            first = start[:, axis] - slope * start[:, 1 - axis]
            last = first + slope * SIZE[1 - axis]
            for index in np.flatnonzero((first > 20) & (first < SIZE[axis] - 50)):
                value, a, b = wrapped(values[index]), round(first[index]), round(last[index])
                text = f"{abs(value):.2f}°{['EW', 'NS'][axis][int(value < 0)]}"
                yield (
                    (f"M{a},0 {b},{SIZE[1]}", a + 3, 11, text)
                    if axis == 0
                    else (f"M0,{a} {SIZE[0]},{b}", 3, a - 3, text)
                )
