"""What a factor's name says about it, and what the user has said instead."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from scarline.errors import InputError
from scarline.susceptibility.encoding import Kind
from scarline.tables import key

MAX_FACTORS = 100
_LAND_COVER = r"land ?(cover|use)|world ?cover|\b(lulc|lc|clc|corine|nlcd|cci|lccs)\b|\bfuel ?(model|type)"
_CLASSES = rf"{_LAND_COVER}|\b(class|classes|type|code|category|geology|lithology)\b"
_AMOUNTS = r"\b(dist|distance|frac|fraction|share|pct|percent|density|diversity|sin|sine|cos|cosine)\b"
_BEARINGS = r"\b(aspect|orientation|bearing|azimuth)\b|\bwind ?(from|dir)"
_VEGETATION = (
    r"\b(ndvi|evi|savi|ndmi|ndwi|nbr|lai|canopy|biomass|fuel|forest|trees?|burnable|flammable)\b"
    r"|\b(veg|shrub|grass|wood)"
)
_UNCHANGED_BY_FIRE = r"\b(altitude|elevation|dem|slope|aspect|twi|rainfall|wind|roads?|settlements?)\b"
_FIRES = (
    r"\b((wild|bush)?fires?|burn(s|t|ed)?|scars?|ignitions?|hotspots?|frp|r?dnbr|rbr|severity|incendi\w*)\b"
)
_NOT_THE_FIRES = r"\b(weather|danger|fwi|stations?|breaks?|towers?|roads?|fuel|drought)\b"


def _says(pattern: str, name: str) -> bool:
    """By its words, whether they are joined as in `soil_type` or as in `SoilType`."""
    spellings = name, re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    return any(re.search(pattern, re.sub(r"[\W\d_]+", " ", each.casefold())) for each in spellings)


def is_land_cover(name: str) -> bool:
    return _says(_LAND_COVER, name)


def shows_scars(name: str) -> bool:
    """Whether a fire changes what the factor measures."""
    return is_land_cover(name) or _says(_VEGETATION, name)


def is_named_after_fires(name: str) -> bool:
    return _says(_FIRES, name) and not _says(_NOT_THE_FIRES, name)


def is_unchanged_by_fire(name: str) -> bool:
    return _says(_UNCHANGED_BY_FIRE, name)


def years_in(text: str) -> list[int]:
    """The years in a name or a period, such as 2021 in `ndvi_20210509` or in `A2021129`."""
    return [int(year) for year in re.findall(r"(?<!\d)(19[5-9]\d|20\d\d)(?:\d{3,4})?(?!\d|_?m\b|m_)", text)]


@dataclass(frozen=True)
class Choices:
    """The options that name factors."""

    categorical: Sequence[str] = ()
    continuous: Sequence[str] = ()
    exclude: Sequence[str] = ()
    keep: Sequence[str] = ()
    factor_year: Mapping[str, int] = field(default_factory=dict)

    def check(self, names: Collection[str]) -> None:
        if len(names) > MAX_FACTORS:
            raise InputError(f"There are {len(names):,} factors, and the limit is {MAX_FACTORS}. Give fewer.")
        for option, given in vars(self).items():
            for name in given:
                if not names_one_of(name, names):
                    raise InputError(
                        f"--{option.replace('_', '-')} names {name!r}, which is not a factor. "
                        f"The factors are {', '.join(names)}."
                    )

    def kind(self, name: str, units: str = "") -> Kind:
        if names_one_of(name, self.categorical):
            return "classes"
        if names_one_of(name, self.continuous) or _says(_AMOUNTS, name):
            return "continuous"
        if units == "class" or _says(_CLASSES, name):
            return "classes"
        return "bearings" if _says(_BEARINGS, name) else "continuous"

    def year(self, name: str, period: str = "") -> int | None:
        """The last year that a factor describes, where that is known."""
        given = [year for other, year in self.factor_year.items() if names_one_of(name, [other])]
        return max(given or years_in(period) or years_in(name), default=None)


def names_one_of(name: str, others: Collection[str]) -> bool:
    """Case, punctuation and `.tif` aside."""
    return plain_name(name) in map(plain_name, others)


def plain_name(name: str) -> str:
    return key(re.sub(r"(?i)\.tiff?$|[()\[\]]", "", name)) or name
