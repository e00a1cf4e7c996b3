"""Shortest-path kernels. search.py defines the interface that every algorithm implements."""

from gridwave.kernels.paths.bfs import BreadthFirstSearch
from gridwave.kernels.paths.canonical import CanonicalDijkstra
from gridwave.kernels.paths.hadlock import HadlockSearch
from gridwave.kernels.paths.jump_points import JumpPointSearch
from gridwave.kernels.paths.line_of_sight import LineOfSight
from gridwave.kernels.paths.prepared.contraction import ContractionHierarchy
from gridwave.kernels.paths.prepared.landmarks import compute_landmark_distances
from gridwave.kernels.paths.prepared.query import HierarchyQuery
from gridwave.kernels.paths.prepared.subgoals import SubgoalGraph
from gridwave.kernels.paths.search import Search
from gridwave.kernels.paths.weighted.bidirectional import BidirectionalSearch
from gridwave.kernels.paths.weighted.costs import scan_costs
from gridwave.kernels.paths.weighted.distance_field import DijkstraSearch
from gridwave.kernels.paths.weighted.efforts import EffortModel
from gridwave.kernels.paths.weighted.frontier import Frontier, get_distance_buffer_size
from gridwave.kernels.paths.weighted.heuristic import Heuristic
from gridwave.kernels.paths.weighted.links import LinkTable
from gridwave.kernels.paths.weighted.move_table import MoveTable
from gridwave.kernels.paths.weighted.nearest_source import label_nearest_sources
from gridwave.kernels.paths.weighted.reachability import label_regions

__all__ = [
    "BidirectionalSearch",
    "BreadthFirstSearch",
    "CanonicalDijkstra",
    "ContractionHierarchy",
    "DijkstraSearch",
    "EffortModel",
    "Frontier",
    "HadlockSearch",
    "Heuristic",
    "HierarchyQuery",
    "JumpPointSearch",
    "LineOfSight",
    "LinkTable",
    "MoveTable",
    "Search",
    "SubgoalGraph",
    "compute_landmark_distances",
    "get_distance_buffer_size",
    "label_nearest_sources",
    "label_regions",
    "scan_costs",
]
