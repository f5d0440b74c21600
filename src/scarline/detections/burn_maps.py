"""Daily burn maps from detections, by the spread paper's point density."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.signal import fftconvolve

from scarline.detections import sphere

PERCENTILE = 95
# The paper takes the percentile over its study area. A fire's final extent is not known while it burns,
# so we take it over the cells within this distance of the day's detections.
SURROUNDINGS_M = 15_000.0
PIXEL_M = 375.0
FASTEST_M = 5_000.0
RATE_DAYS = 7


def spread_rates(days: Sequence[np.ndarray]) -> list[float]:
    """Estimate each day's rate of spread, in metres a day, from that day and the six before it.

    `days` holds each day's positions in metres. The rate is the median distance from detections on new ground
    to the nearest detection of an earlier day, and at least one pixel.
    """
    advances: list[np.ndarray] = []
    rates = []
    for index, points in enumerate(days):
        earlier = np.concatenate([np.zeros((0, 2)), *days[max(index - 30, 0) : index]])
        distance = sphere.tree(earlier).query(points)[0]
        advances.append(distance[(distance > PIXEL_M) & np.isfinite(distance)])
        medians = [np.median(advance) if len(advance) else PIXEL_M for advance in advances[-RATE_DAYS:]]
        rates.append(float(min(np.median(medians), FASTEST_M)))
    return rates


def burn_map(cells: np.ndarray, shape: tuple[int, ...], cell_m: float, radius_m: float) -> np.ndarray:
    """Mark where one day's detections, given as columns and rows, are densest within `radius_m`."""
    margin = int(np.ceil(max(SURROUNDINGS_M, radius_m) / cell_m))
    column, row = np.floor(cells).astype(int).T
    result = np.zeros(shape, bool)
    if not len(row):
        return result
    # Work in a window around the detections, so that the grid's extent cannot change the result.
    top, left = row.min() - margin, column.min() - margin
    counts = np.zeros((np.ptp(row) + 2 * margin + 1, np.ptp(column) + 2 * margin + 1))
    np.add.at(counts, (row - top, column - left), 1)
    reach = int(radius_m // cell_m)
    circle = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) * cell_m <= radius_m
    density = fftconvolve(counts, circle, "same").round()
    around = distance_transform_edt(counts == 0) * cell_m <= SURROUNDINGS_M
    rows, columns = np.nonzero(density >= max(np.percentile(density[around], PERCENTILE), 1))
    rows, columns = rows + top, columns + left
    inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
    result[rows[inside], columns[inside]] = True
    return result


def burn_maps(
    days: Sequence[np.ndarray], shape: tuple[int, ...], cell_m: float, rate_m: float | None, first: int = 0
) -> Iterator[tuple[np.ndarray, float]]:
    """The map and the rate of each day from `first` on. Positions are in columns and rows."""
    rates = [rate_m] * len(days) if rate_m else spread_rates([cells * cell_m for cells in days])
    for cells, rate in zip(days[first:], rates[first:], strict=True):
        yield burn_map(cells, shape, cell_m, rate), rate
