"""Layers in the form that tasks need."""

from dataclasses import replace

from scarline.locations import location
from scarline.spread.surroundings import Layers


def portable(layers: Layers) -> Layers:
    """With nothing opened or noted yet, and with paths that workers find and that a resumed run checks."""
    rasters = {name: location(getattr(layers, name)) for name in layers.given if name != "weather"}
    weather = [location(path) for path in layers.weather_paths]
    return replace(layers, weather=weather, notes={}, **rasters)  # type: ignore[arg-type]
