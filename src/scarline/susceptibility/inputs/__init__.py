"""Factors, past fires and labelled points, opened so that any tile of them can be read."""
