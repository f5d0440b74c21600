"""Find the factors that give the answer away, say nothing, or repeat the others."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from scarline.errors import InputError
from scarline.layers.notices import Notify
from scarline.susceptibility.encoding import Encoding, Factor
from scarline.susceptibility.inputs.factors import NINES
from scarline.susceptibility.inputs.names import (
    Choices,
    is_named_after_fires,
    is_unchanged_by_fire,
    names_one_of,
    shows_scars,
)
from scarline.susceptibility.scores import auc

MAX_VIF = 10.0
HUGE_VIF = 1e6
MAX_CLASSES = 1000
FEW_VALUES = 30
PERFECT_AUC, SUSPECT_AUC = 0.995, 0.95
NAMED_AUC = 0.7
"""Enough, for a factor that is named after fires."""


def screen(
    factors: Sequence[Factor],
    values: Mapping[str, NDArray],
    burned: NDArray,
    choices: Choices,
    notify: Notify,
    blanks_are_filled: bool = False,
) -> dict[str, str]:
    """Why each factor that must be left out is."""
    left_out = {}
    for factor in factors:
        name, column = factor.name, values[factor.name]
        distinct = np.unique(column[~np.isnan(column)])
        is_kept = names_one_of(name, choices.keep)
        leak = None if is_kept else find_leak(factor, column, burned, blanks_are_filled)
        if leak:
            left_out[name] = f"it gives the answer away: {leak}"
        elif len(distinct) < 2:
            left_out[name] = "it has one value everywhere" if len(distinct) else "it has no values here"
        else:
            _check_kind(factor, distinct, choices, notify)
            if not is_kept:
                _check_fills(name, column)
            if (alone := _auc_alone(factor, column, burned)) >= SUSPECT_AUC and not is_kept:
                notify(
                    f"{name} alone has an AUC of {alone:.2f}. If it was made from the fires or shows their "
                    f"scars, every score is too high: give --exclude {name}."
                )
    if len(left_out) == len(factors):
        reasons = "; ".join(f"{name}, because {reason}" for name, reason in left_out.items())
        raise InputError(
            f"Every factor was left out: {reasons}. Give other factors, or overrule with --keep."
        )
    return left_out


def find_leak(
    factor: Factor, values: NDArray, burned: NDArray, blanks_are_filled: bool = False
) -> str | None:
    """The signs that a column was made from the fire record, as no real cause of fire is so sharp.

    A model can read the blanks of a table, which are filled. A raster's only take cells off the map.
    """
    missing = np.isnan(values)
    in_fire, elsewhere = missing[burned].mean(), missing[~burned].mean()
    if abs(in_fire - elsewhere) > (0.4 if blanks_are_filled else 0.9) or (
        elsewhere > 0.995 and in_fire < 0.9
    ):
        return "whether it is blank tells fire from no fire"
    values, burned = values[~missing], burned[~missing]
    if min(burned.sum(), (~burned).sum()) < 10:
        return None
    alone = _auc_alone(factor, values, burned)
    if is_named_after_fires(factor.name) and alone >= NAMED_AUC:
        return f"it is named like a record of fires, and alone has an AUC of {alone:.2f}"
    fire, none = _shares(values, burned)
    usual = none.argmax()
    if (none[usual] >= 0.995 and fire[usual] <= 0.7) or (none[usual] == 1 and fire[usual] <= 0.9):
        return "it has one value wherever there was no fire, and others where there was"
    if is_unchanged_by_fire(factor.name):  # one scar on the only hill is parted by its altitude, honestly
        return None
    # Another record of the same fires differs a little. Where only scarce woods burn, so does their map.
    is_cover = shows_scars(factor.name)
    if np.abs(fire - none).max() >= (0.98 if is_cover else 0.85):
        return "one of its values nearly always tells fire from no fire"
    if len(fire) <= min(FEW_VALUES, len(values) / 10) and np.minimum(fire, none).sum() <= (
        0.01 if is_cover else 0.05
    ):
        return "each of its values belongs to fire or to no fire"
    if factor.kind == "continuous" and alone >= PERFECT_AUC:
        return "alone, it parts fire from no fire almost perfectly"
    return None


def _shares(values: NDArray, burned: NDArray) -> list[NDArray]:
    """Of each different value, among the burned and among the unburned."""
    distinct, codes = np.unique(values, return_inverse=True)
    return [np.bincount(codes[rows], minlength=len(distinct)) / rows.sum() for rows in (burned, ~burned)]


def _auc_alone(factor: Factor, values: NDArray, burned: NDArray) -> float:
    """Either way round. Classes are ranked by how much of each burned."""
    values, burned = values[~np.isnan(values)], burned[~np.isnan(values)]
    if burned.all() or not burned.any():
        return 0.5
    distinct, codes = np.unique(values, return_inverse=True)
    if factor.kind == "classes" and len(distinct) <= len(values) / 10:
        values = (np.bincount(codes, burned) / np.bincount(codes))[codes]
    return 0.5 + abs(auc(burned, values) - 0.5)


def _check_fills(name: str, values: NDArray) -> None:
    for fill in NINES:
        if (values == fill).sum() > max(0.005 * len(values), 2):
            raise InputError(
                f"{name} is {fill} in {(values == fill).mean():.1%} of the sample. If that means no data, "
                f"declare it as nodata or leave it blank; if it is a real value, give --keep {name}."
            )


def _check_kind(factor: Factor, distinct: NDArray, choices: Choices, notify: Notify) -> None:
    name, whole = factor.name, bool((distinct % 1 == 0).all())
    if factor.kind == "classes" and (not whole or len(distinct) > MAX_CLASSES):
        raise InputError(
            f"{name} is read as classes, but has {len(distinct):,} different values, such as "
            f"{distinct[len(distinct) // 2]:g}. Give the map of class codes as it was before any averaging, "
            f"or if it is a quantity, --continuous {name}."
        )
    if factor.kind == "bearings" and distinct.max() <= 17:
        raise InputError(
            f"{name} is read as degrees from north, but goes no higher than {distinct.max():g}. "
            f"Give --categorical {name} if it holds classes, or else --continuous {name}."
        )
    unsaid = factor.kind == "continuous" and not names_one_of(name, choices.continuous)
    if unsaid and whole and 2 < len(distinct) <= FEW_VALUES and not is_unchanged_by_fire(name):
        notify(
            f"{name} was read as a quantity. If its {len(distinct)} values are codes, give --categorical "
            f"{name}."
        )


def inflation(encoding: Encoding, columns: NDArray) -> dict[str, float]:
    """The variance inflation factor of each factor.

    One of several channels gets Fox and Monette's generalised VIF to the power of one over their number,
    which is on the scale of the usual one.
    """
    owners, columns = encoding.owners, columns.astype(float)
    used = np.ptp(columns, axis=0) > 0
    for factor in encoding.factors:
        if factor.kind == "classes" and factor.width > 1:  # the commonest class follows from the others
            own = np.flatnonzero(owners == factor.name)
            used[own[columns[:, own].mean(axis=0).argmax()]] = False
    result = dict.fromkeys(encoding.names, 1.0)
    if used.sum() > 1:
        correlation = np.corrcoef(columns[:, used].T) + 1e-10 * np.eye(used.sum())
        inverse = np.linalg.inv(correlation)
        for name in set(owners[used].tolist()):
            block = np.ix_(*[owners[used] == name] * 2)
            logarithm = np.linalg.slogdet(correlation[block])[1] + np.linalg.slogdet(inverse[block])[1]
            result[name] = min(float(np.exp(logarithm / block[0].size)), HUGE_VIF)
    return result


def drop_collinear(encoding: Encoding, columns: NDArray, max_vif: float) -> list[dict[str, float]]:
    """The VIFs of each round. The highest is dropped after each but the last, which has none too high."""
    rounds, kept = [], encoding
    while True:
        rounds.append(vifs := inflation(kept, columns[:, encoding.columns_of(kept)]))
        worst = max(reversed(vifs), key=lambda name: round(vifs[name], 6))
        if vifs[worst] <= max_vif or len(vifs) == 1:
            return rounds
        kept = kept.only(set(vifs) - {worst})
