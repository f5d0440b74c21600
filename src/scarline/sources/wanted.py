"""The place and the days to fetch, as users give them."""

import re
from collections.abc import Sequence
from datetime import date

import pandas as pd

from scarline.boxes import Box
from scarline.errors import InputError
from scarline.layers.areas import SomeArea, as_box
from scarline.layers.days import SomeDay, period

Period = tuple[pd.Timestamp, pd.Timestamp]
"""The first and last UTC day, both included."""
SomePeriod = SomeDay | int | Sequence[SomeDay | int]

_BETWEEN = re.compile(r"\s*(?:/|\.\.|,|:|\s(?:to|-)\s|\u2013)\s*|\s+|(?<=^\d{4})-(?=\d{4}$)")
_DAY = re.compile(r"[12]\d{3}((-\d\d?){0,2}|\d{4})")


def area_box(area: SomeArea) -> Box:
    """A box, or the box around a file's shapes."""
    if box := as_box(area):
        return box
    from scarline.layers.vectors import open_vectors

    return Box.of(open_vectors(str(area)).extent())


def read_period(given: SomePeriod, option: str) -> Period:
    """Two days, months or years, or one that stands for the whole of it.

    >>> [f"{day:%F}" for text in ("2021-05-01/2021-06", "2016-2020") for day in read_period(text, "--dates")]
    ['2021-05-01', '2021-06-30', '2016-01-01', '2020-12-31']
    """
    if isinstance(given, range):
        given = [*given[:1], *given[-1:]]
    parts = _BETWEEN.split(given.strip()) if isinstance(given, str) else given
    ends = [
        f"{part:%Y-%m-%d}" if isinstance(part, date) else str(part).strip()
        for part in ([parts] if isinstance(parts, int | date) else parts)
    ]
    if not 1 <= len(ends) <= 2 or not all(map(_DAY.fullmatch, ends)):
        example = "2016-2020" if option == "--years" else "2021-05-01/2021-05-31"
        raise InputError(f"{option} is {given}, which is not a period. Write it like {example}.")
    first, last = period(ends[0], ends[-1])
    assert first is not None and last is not None
    return first.tz_localize("UTC"), last.tz_localize("UTC")


def until_today(days: Period) -> Period:
    """Nothing has been observed after today."""
    today = pd.Timestamp.now("UTC").floor("D")
    if days[0] > today:
        raise InputError(f"The period from {in_words(days)} is in the future. Check its year.")
    return days[0], min(days[1], today)


def in_words(days: Period) -> str:
    return f"{days[0]:%Y-%m-%d} to {days[1]:%Y-%m-%d}"
