"""Train on earlier fires, and test on later ones."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scarline.errors import InputError
from scarline.layers.notices import Notify
from scarline.susceptibility.inputs.records import UNDATED
from scarline.susceptibility.samples import MIN_PRESENCES, Draw, Sample, draw
from scarline.susceptibility.survey import Cells, Survey

LATER_SHARE = 0.15


class Later(NamedTuple):
    year: int
    """The first that is tested on."""
    training: Sample
    test: Sample


def years_to_test(years: NDArray, asked: int | None) -> Sequence[int]:
    """The last 15% of the record, or more of it if that holds too few fires."""
    first, last = int(years.min()), int(years.max())
    if asked:
        return [asked]
    # At least two years are trained on, or one season that runs past New Year would be cut in two.
    return range(last + 1 - math.ceil(LATER_SHARE * (last - first + 1)), first + 1, -1)


def split_by_date(
    found: Survey, ground: Cells, asked: int | None, notify: Notify
) -> tuple[int | None, list[Draw]]:
    burned = found.burned
    dated = burned.first != UNDATED
    if dated.mean() < 0.9:
        if asked:
            raise InputError(
                "--test-from needs dated fires. Name their column with --column date=NAME or year=NAME."
            )
        if dated.any():
            notify("Too many fires have no date for a test on later years.")
        return None, []
    burned, ground = burned.take(dated), ground.take(ground.first != UNDATED)
    for year in years_to_test(np.r_[burned.first, burned.last], asked):
        # Training knows nothing of what burned later, so its absences include that ground. The two sides
        # draw absences from different cells, and the test leaves out those that training saw as absences.
        earlier, later = burned.take(burned.first < year), burned.take(burned.last >= year)
        pool = ground.take(ground.lot % 2 == 0)
        training = draw(earlier, pool.take(pool.first >= year))
        seen = training.cells.number[~training.burned]
        pool = ground.take(ground.lot % 2 == 1)
        test = draw(later.take(~np.isin(later.number, seen)), pool.take(pool.last < year), spare=0)
        if min(training.burned.sum(), test.burned.sum()) >= MIN_PRESENCES:
            return year, [training, test]
    if asked:
        raise InputError(
            f"--test-from {asked} leaves under {MIN_PRESENCES} burned cells on one side. The fires run from "
            f"{burned.first.min()} to {burned.last.max()}; choose another year."
        )
    return None, []
