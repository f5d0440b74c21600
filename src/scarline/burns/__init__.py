"""Burn scars and their severity, from satellite bands or from MODIS burn dates."""

from scarline.burns.mapping import map_burns
from scarline.burns.result import Burns

__all__ = ["Burns", "map_burns"]
