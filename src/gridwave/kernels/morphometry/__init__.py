"""Contingency tables, region adjacency graphs and local thickness."""

from gridwave.kernels.morphometry.contacts import count_contacts
from gridwave.kernels.morphometry.overlap import count_overlaps
from gridwave.kernels.morphometry.thickness import paint_balls

__all__ = ["count_contacts", "count_overlaps", "paint_balls"]
