"""Weather from station tables and NetCDF files, on any grid."""

from scarline.layers.weather.maps import Weather, read_weather
from scarline.layers.weather.wind import wind_bearing, wind_components

__all__ = ["Weather", "read_weather", "wind_bearing", "wind_components"]
