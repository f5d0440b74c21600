"""Which patches train a network, which stop its training, and which score it."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from scarline.errors import InputError
from scarline.spread.daily.patches import RECENT_DAYS, Corner, corners_touching, near
from scarline.spread.daily.store import Store

TEST_SHARE, VALIDATION_SHARE = 0.3, 0.15
PAPER_VALIDATION_SHARE = 0.2
ONE_FIRE_SHARE = 0.75
SPLIT_SEED = 0  # fixed, so that every model of one data set meets the same test


class Sample(NamedTuple):
    fire: str
    day: int
    """The day to predict."""
    corner: Corner


def scored_cells(store: Store, fire: str, day: int) -> np.ndarray:
    """Chosen from the days before alone, and the same for any number of time steps."""
    recent = np.any([store.map(fire, "fire", each) for each in range(day - RECENT_DAYS, day)], axis=0)
    return near(recent, store.about["cell_m"])


def all_samples(store: Store, protocol: str) -> list[Sample]:
    if protocol != "paper" and store.about["protocol"] == "paper" and "ndvi" in store.channels:
        raise InputError(
            f"{store.folder} was prepared with --protocol paper, so its NDVI shows the future. "
            "Prepare it again without that, or keep to --protocol paper."
        )
    samples = []
    for name, fire in store.fires.items():
        for day in np.flatnonzero(fire["observed"]).tolist():
            if protocol != "paper":
                samples += [
                    Sample(name, day, corner) for corner in corners_touching(scored_cells(store, name, day))
                ]
            elif day >= RECENT_DAYS:
                samples += [
                    Sample(name, day, corner) for corner in corners_touching(store.map(name, "fire", day))
                ]
    return samples


def split(store: Store, protocol: str) -> dict[str, list[Sample]]:
    samples, random = all_samples(store, protocol), np.random.default_rng(SPLIT_SEED)
    if protocol == "paper":
        count = round(PAPER_VALIDATION_SHARE * len(samples))
        order = random.permutation(len(samples))
        parts = {"training": order[count:], "validation": order[:count]}
        folds = {name: [samples[index] for index in np.sort(part)] for name, part in parts.items()}
    else:
        fold_of = _hold_out(store, samples, random)
        folds = {
            name: [s for s in samples if fold_of[s[:2]] == name]
            for name in ("training", "validation", "test")
        }
    if not all(folds.values()):
        raise InputError(
            f"{store.folder} has too few fully observed days to divide. Prepare more fires or days."
        )
    return folds


def _hold_out(store: Store, samples: list[Sample], random: np.random.Generator) -> dict[tuple[str, int], str]:
    """Hold out whole fires. Where one is nearly all of the data, or is all that is left, its later days."""

    def date(day: tuple[str, int]) -> np.datetime64:
        return np.datetime64(store.fires[day[0]]["first_day"]) + day[1]

    def last(items: list, share: float) -> list:
        return items[-max(round(share * len(items)), 1) :]

    sizes = Counter(sample.fire for sample in samples)
    is_one_fire = max(sizes.values(), default=0) >= ONE_FIRE_SHARE * len(samples)
    fires = random.permutation(sorted(sizes)).tolist()
    folds = dict.fromkeys((sample[:2] for sample in samples), "training")
    for name, share in [("test", TEST_SHARE), ("validation", VALIDATION_SHARE / (1 - TEST_SHARE))]:
        left = [day for day, fold in folds.items() if fold == "training"]
        if len(fires) > 1 and not is_one_fire:
            chosen = last(fires, share)
            fires = fires[: -len(chosen)]
            folds |= {day: name for day in left if day[0] in chosen}
        else:
            dates = last(sorted(set(map(date, left))), share)
            folds |= {day: name for day in left if date(day) in dates}
    return folds
