"""Connected components and shortest paths on grids."""

lazy from gridwave.api.drawing import Drawing, draw, save_animation
lazy from gridwave.api.foreground import Foreground
lazy from gridwave.api.grid import Grid
lazy from gridwave.api.paths.maze import Maze
lazy from gridwave.api.paths.single_query import distance, shortest_path
lazy from gridwave.api.problems.costs import read_cost_table
lazy from gridwave.api.problems.problem import MazeProblem
lazy from gridwave.api.problems.rules import MazeRules
lazy from gridwave.api.problems.scenarios import Scenarios, read_scenarios
lazy from gridwave.api.reading import parse, read, read_channels, read_slices
lazy from gridwave.api.regions.filtering import fill_holes, keep, sieve
lazy from gridwave.api.regions.labeling import count, flood, label
lazy from gridwave.api.regions.measurement import measure, outlines
lazy from gridwave.api.regions.relations import measure_contacts, measure_overlap
lazy from gridwave.api.regions.segmentation import clearance, compute_thickness, grow, split
lazy from gridwave.api.results import Features, concatenate_tables, convert_path, stack_slices, tabulate_points
lazy from gridwave.api.vectors import is_vector_file, read_cells
lazy from gridwave.api.writing import validate_output, write, write_json
lazy from gridwave.core.errors import GridError
lazy from gridwave.core.outlines import Outlines
lazy from gridwave.core.path import Path

__all__ = [
    "Drawing",
    "Features",
    "Foreground",
    "Grid",
    "GridError",
    "Maze",
    "MazeProblem",
    "MazeRules",
    "Outlines",
    "Path",
    "Scenarios",
    "clearance",
    "compute_thickness",
    "concatenate_tables",
    "convert_path",
    "count",
    "distance",
    "draw",
    "fill_holes",
    "flood",
    "grow",
    "is_vector_file",
    "keep",
    "label",
    "measure",
    "measure_contacts",
    "measure_overlap",
    "outlines",
    "parse",
    "read",
    "read_cells",
    "read_channels",
    "read_cost_table",
    "read_scenarios",
    "read_slices",
    "save_animation",
    "shortest_path",
    "sieve",
    "split",
    "stack_slices",
    "tabulate_points",
    "validate_output",
    "write",
    "write_json",
]
