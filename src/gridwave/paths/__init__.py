"""Array-level shortest-path planning. Cells are row-major indices, and api/paths validates them."""

lazy from gridwave.paths.fields import compute_distance_field, label_nearest_sources
lazy from gridwave.paths.planner import create_planner
lazy from gridwave.paths.routes import find_path_between_sets

__all__ = ["compute_distance_field", "create_planner", "find_path_between_sets", "label_nearest_sources"]
