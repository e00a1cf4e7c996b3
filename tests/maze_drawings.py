"""Generate images of square, circular and hexagonal perfect mazes."""

import math
import random
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from PIL import Image, ImageDraw

SUPERSAMPLING = 3
DECIMAL_COUNT = 6  # coordinates are rounded, so that adjacent polygons share their vertices
ARC_SEGMENT_COUNT = 8


class MazeImage(NamedTuple):
    """`waypoints` alternate between the (row, column) centres of the solution's edges and cells."""

    image: Image.Image
    waypoints: list

    @property
    def max_length(self):
        """An upper bound on the length of the shortest 4-connected path."""
        return sum(abs(a[0] - b[0]) + abs(a[1] - b[1]) for a, b in pairwise(self.waypoints))


def make_square_tiling(size=10):
    return [[(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)] for y in range(size) for x in range(size)]


def make_hexagonal_tiling(size=8):
    offsets = [(0.6 * math.sin(index * math.pi / 3), 0.6 * math.cos(index * math.pi / 3)) for index in range(6)]
    centres = [(0.6 * 3**0.5 * (x + y % 2 / 2), 0.9 * y) for y in range(size) for x in range(size)]
    return [[(x + dx, y + dy) for dx, dy in offsets] for x, y in centres]


def make_polar_tiling(ring_count=5, sector_count=20):
    def to_cartesian(radius, sector):
        angle = sector * math.tau / sector_count
        return radius * math.sin(angle), radius * math.cos(angle)

    return [
        [to_cartesian(radius + dr, sector + ds) for dr, ds in ((0, 0), (1, 0), (1, 1), (0, 1))]
        for radius in range(3, 3 + ring_count)
        for sector in range(sector_count)
    ]


def draw_maze(polygons, *, seed=0, scale=20, margin=30, line_width=3, opening_count=2, has_arcs=False):
    """Draw a perfect maze whose cells are `polygons`, with an entrance at the top and an exit at the bottom."""
    polygons = [[(round(x, DECIMAL_COUNT), round(y, DECIMAL_COUNT)) for x, y in polygon] for polygon in polygons]
    cells_by_edge = defaultdict(list)
    for cell, polygon in enumerate(polygons):
        for edge in pairwise([*polygon, polygon[0]]):
            cells_by_edge[tuple(sorted(edge))].append(cell)
    outer_edges = [edge for edge, cells in cells_by_edge.items() if len(cells) == 1]
    outer_edges.sort(key=lambda edge: _compute_centroid(edge)[::-1])
    entrance, exit_edge = outer_edges[0], outer_edges[-1]
    predecessors = _generate_spanning_tree(cells_by_edge, entrance, random.Random(seed))

    reversed_solution = [_compute_centroid(exit_edge)]
    cell = cells_by_edge[exit_edge][0]
    while cell is not None:
        edge, parent = predecessors[cell]
        reversed_solution += [_compute_centroid(polygons[cell]), _compute_centroid(edge)]
        cell = parent
    tree_edges = {edge for edge, parent in predecessors.values() if parent is not None}
    walls = set(cells_by_edge) - tree_edges - set([entrance, exit_edge][:opening_count])
    xs, ys = zip(*(vertex for polygon in polygons for vertex in polygon), strict=True)

    def to_pixel(point, zoom=1):
        return (margin + scale * (point[0] - min(xs))) * zoom, (margin + scale * (point[1] - min(ys))) * zoom

    size = [round(coordinate) + margin for coordinate in to_pixel((max(xs), max(ys)))]
    image = Image.new("RGB", [SUPERSAMPLING * length for length in size], "white")
    draw = ImageDraw.Draw(image)
    for wall in sorted(walls):
        points = [to_pixel(point, SUPERSAMPLING) for point in (_interpolate_arc(*wall) if has_arcs else wall)]
        draw.line(points, "black", line_width * SUPERSAMPLING, "curve")
        for point in points[0], points[-1]:
            draw.circle(point, line_width * SUPERSAMPLING / 2, "black")
    waypoints = [(round(y), round(x)) for x, y in map(to_pixel, reversed(reversed_solution))]
    return MazeImage(image.reduce(SUPERSAMPLING), waypoints)


def _generate_spanning_tree(cells_by_edge, entrance, rng):
    """Return each cell's (edge, parent) in a randomized depth-first search from `entrance`."""
    root = cells_by_edge[entrance][0]
    predecessors = {root: (entrance, None)}
    stack = [root]
    while stack:
        successors = [
            (edge, neighbour)
            for edge, cells in cells_by_edge.items()
            if stack[-1] in cells
            for neighbour in cells
            if neighbour not in predecessors
        ]
        if successors:
            edge, neighbour = rng.choice(successors)
            predecessors[neighbour] = edge, stack[-1]
            stack.append(neighbour)
        else:
            stack.pop()
    return predecessors


def _compute_centroid(points):
    return tuple(round(sum(coordinates) / len(points), DECIMAL_COUNT) for coordinates in zip(*points, strict=True))


def _interpolate_arc(start, end):
    """Interpolate in polar coordinates about the origin."""
    a, b = complex(*start), complex(*end)
    points = (a * (b / a) ** (step / ARC_SEGMENT_COUNT) for step in range(ARC_SEGMENT_COUNT + 1))
    return [(point.real, point.imag) for point in points]
