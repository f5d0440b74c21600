"""The files of a forecast: pages, rasters, vectors and their styles."""
