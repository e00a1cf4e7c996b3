"""Run-based connected-component labelling and region properties. runs.py describes the data structure."""

from gridwave.kernels.regions.chunk_merge import merge_chunk_components
from gridwave.kernels.regions.label_image import write_labels
from gridwave.kernels.regions.lookup import lookup_labels, mark_border_regions
from gridwave.kernels.regions.merge import merge_across_strips, merge_within_strip
from gridwave.kernels.regions.properties.adjacency import count_adjacent_pairs, find_largest_neighbours
from gridwave.kernels.regions.properties.contours import trace_rings, transform_rings
from gridwave.kernels.regions.properties.convex_hull import group_row_extents, measure_hulls
from gridwave.kernels.regions.properties.euler import accumulate_euler_numbers
from gridwave.kernels.regions.properties.intensity import accumulate_intensity
from gridwave.kernels.regions.properties.moments import finalize_moments, merge_moments_at
from gridwave.kernels.regions.properties.percentiles import group_values_by_label, select_percentiles
from gridwave.kernels.regions.properties.segments import Segments
from gridwave.kernels.regions.properties.spatial_moments import accumulate_second_moments
from gridwave.kernels.regions.properties.statistics import accumulate_statistics, convert_sums_to_means
from gridwave.kernels.regions.properties.weights import sum_pair_weights
from gridwave.kernels.regions.row_major import find_min_keys, rank_keys
from gridwave.kernels.regions.runs import RunTable
from gridwave.kernels.regions.single_value import find_single_value_bits
from gridwave.kernels.regions.spans import fill_selected_regions, find_marker_ranges
from gridwave.kernels.regions.transpose import transpose_planes
from gridwave.kernels.regions.value_labels import copy_values_to_labels, label_runs_by_value

__all__ = [
    "RunTable",
    "Segments",
    "accumulate_euler_numbers",
    "accumulate_intensity",
    "accumulate_second_moments",
    "accumulate_statistics",
    "convert_sums_to_means",
    "copy_values_to_labels",
    "count_adjacent_pairs",
    "fill_selected_regions",
    "finalize_moments",
    "find_largest_neighbours",
    "find_marker_ranges",
    "find_min_keys",
    "find_single_value_bits",
    "group_row_extents",
    "group_values_by_label",
    "label_runs_by_value",
    "lookup_labels",
    "mark_border_regions",
    "measure_hulls",
    "merge_across_strips",
    "merge_chunk_components",
    "merge_moments_at",
    "merge_within_strip",
    "rank_keys",
    "select_percentiles",
    "sum_pair_weights",
    "trace_rings",
    "transform_rings",
    "transpose_planes",
    "write_labels",
]
