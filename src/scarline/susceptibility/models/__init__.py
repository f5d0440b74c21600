"""Fit models, run them as plain arrays, and store them."""
