"""Flood fill, the exact Euclidean distance transform, and the marker-controlled watershed."""

from gridwave.kernels.flooding.basins import (
    FIRST_UNMARKED_BASIN,
    fill_basins,
    find_saddles,
    mark_marker_basins,
    merge_basins,
    write_basin_labels,
)
from gridwave.kernels.flooding.column_scan import transform_first_axis
from gridwave.kernels.flooding.distance_transform import transform_next_axis
from gridwave.kernels.flooding.domain import list_spans
from gridwave.kernels.flooding.flood_fill import FloodFill
from gridwave.kernels.flooding.plateaus import find_plateau_cells, find_plateau_entries, search_plateaus
from gridwave.kernels.flooding.steepest_descent import build_forest, copy_from_roots
from gridwave.kernels.flooding.ties import apply_label_corrections, find_label_corrections
from gridwave.kernels.flooding.watershed_image import WatershedImage, encode_heights

__all__ = [
    "FIRST_UNMARKED_BASIN",
    "FloodFill",
    "WatershedImage",
    "apply_label_corrections",
    "build_forest",
    "copy_from_roots",
    "encode_heights",
    "fill_basins",
    "find_label_corrections",
    "find_plateau_cells",
    "find_plateau_entries",
    "find_saddles",
    "list_spans",
    "mark_marker_basins",
    "merge_basins",
    "search_plateaus",
    "transform_first_axis",
    "transform_next_axis",
    "write_basin_labels",
]
