"""A coarse record of where and when a model learned, so that no score is passed off as held out."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def places_by_month(latitude: ArrayLike, longitude: ArrayLike, time: ArrayLike) -> dict[str, list[int]]:
    """For each month, as YYYYMM, the one-degree squares with fire, numbered from the south-west."""
    times = pd.DatetimeIndex(time)
    square = (np.floor(latitude) + 90) * 360 + (np.floor(longitude) + 180) % 360
    by_month = pd.Series(np.asarray(square, int)).groupby(np.asarray(times.year * 100 + times.month))
    return {str(month): sorted(squares.unique().tolist()) for month, squares in by_month}


def shares_ground(some: Iterable[dict[str, Any]], others: Iterable[dict[str, Any]]) -> bool:
    """Whether two lists of data, each with its `months`, have fire in one square in one month."""

    def keys(datasets: Iterable[dict[str, Any]]) -> set[tuple[str, int]]:
        return {
            (month, square) for data in datasets for month, each in data["months"].items() for square in each
        }

    return bool(keys(some) & keys(others))
