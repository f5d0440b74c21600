"""Bearings in words."""

POINTS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")


def compass_point(bearing: float) -> str:
    return POINTS[round(bearing / 45) % 8]
