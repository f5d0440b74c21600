"""The twelve conditioning factors of a susceptibility study, derived onto one grid."""

from scarline.factors.deriving import derive_factors
from scarline.factors.result import Factors

__all__ = ["Factors", "derive_factors"]
