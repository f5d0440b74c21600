"""Pages, GIS files and the output folder."""
