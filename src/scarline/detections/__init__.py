"""Read any fire-point file into one table, clean it, and group it into fires."""

from scarline.detections.reading import read_detections

__all__ = ["read_detections"]
