"""Converts per-component statistics to the region properties that `measure` returns."""
