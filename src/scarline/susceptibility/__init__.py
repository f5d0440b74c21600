"""Map where fire is likely, from past fires and factors, and judge the map on ground that it never saw."""

from scarline.susceptibility.result import Susceptibility
from scarline.susceptibility.study import map_susceptibility

__all__ = ["Susceptibility", "map_susceptibility"]
