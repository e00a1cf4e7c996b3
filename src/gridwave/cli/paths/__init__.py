"""The commands on shortest paths and line of sight."""

lazy from gridwave.cli.paths.facilities import distance_matrix, nearest
lazy from gridwave.cli.paths.fields import distance, flow
lazy from gridwave.cli.paths.shortest_path import path
lazy from gridwave.cli.paths.visibility import visible

__all__ = ["distance", "distance_matrix", "flow", "nearest", "path", "visible"]
