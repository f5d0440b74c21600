"""Wildfire maps from free satellite data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from scarline.errors import InputError

if TYPE_CHECKING:
    from scarline.burns import map_burns
    from scarline.detections import read_detections
    from scarline.factors import derive_factors
    from scarline.spread.daily.preparing import prepare
    from scarline.spread.evaluation.running import evaluate
    from scarline.spread.forecasting import forecast
    from scarline.susceptibility import map_susceptibility

__all__ = [
    "InputError",
    "derive_factors",
    "evaluate",
    "forecast",
    "map_burns",
    "map_susceptibility",
    "prepare",
    "read_detections",
]

# Loaded on first use, so that `scarline --help` imports no heavy library.
_HOMES = {
    "derive_factors": "scarline.factors",
    "evaluate": "scarline.spread.evaluation.running",
    "forecast": "scarline.spread.forecasting",
    "map_burns": "scarline.burns",
    "map_susceptibility": "scarline.susceptibility",
    "prepare": "scarline.spread.daily.preparing",
    "read_detections": "scarline.detections",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'scarline' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
