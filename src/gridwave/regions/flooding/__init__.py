"""Drivers for the flood fill and watershed kernels."""
