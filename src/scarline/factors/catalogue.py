"""The twelve factors: what each is called, and the option that it needs."""

from typing import NamedTuple


class Factor(NamedTuple):
    title: str
    needs: str
    input: str = "dem"
    """The argument that gives its data."""


FACTORS = {
    "altitude": Factor("Altitude", "--dem"),
    "slope": Factor("Slope", "--dem"),
    "aspect": Factor("Aspect", "--dem"),
    "twi": Factor("Wetness index", "--dem"),
    "wind_effect": Factor("Wind effect", "--wind-from, or --stations with a prevailing wind direction"),
    "temperature": Factor("Temperature", "--stations with temperature", "stations"),
    "rainfall": Factor("Rainfall", "--stations with rainfall", "stations"),
    "wind_speed": Factor("Wind speed", "--stations with wind speed", "stations"),
    "dist_roads": Factor("Distance to roads", "--roads", "roads"),
    "dist_settlements": Factor("Distance to settlements", "--settlements", "settlements"),
    "land_cover": Factor("Land cover", "--land-cover", "land_cover"),
    "ndvi": Factor("NDVI", "--ndvi, or --red and --nir", "ndvi"),
}
