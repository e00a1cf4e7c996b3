"""Unoptimised textbook implementations, which serve as test oracles for the kernels."""

import math
from collections import deque
from functools import cache
from itertools import product, repeat

import numpy as np

# Relative tolerances for rounding errors.
RADIUS_TOLERANCE = 1e-9
IMPROVEMENT_TOLERANCE = 1e-14


def get_neighbour_offsets(connectivity, ndim):
    """Return the neighbour offsets for a neighbour count or a footprint."""
    if isinstance(connectivity, np.ndarray):
        centre = np.array(connectivity.shape) // 2
        return [tuple(map(int, index - centre)) for index in np.argwhere(connectivity) if (index != centre).any()]
    if ndim == 2 and connectivity in (16, 32):
        reach = 2 if connectivity == 16 else 3
        return [step for step in product(range(-reach, reach + 1), repeat=2) if math.gcd(*step) == 1]
    for rank in range(1, ndim + 1):
        offsets = [step for step in product((-1, 0, 1), repeat=ndim) if 0 < np.count_nonzero(step) <= rank]
        if connectivity in (None, len(offsets)):
            return offsets
    raise ValueError(connectivity)


def broadcast_to_axes(option, ndim):
    return tuple(np.broadcast_to(option, ndim).tolist())


def apply_offset(cell, offset, shape, wrap):
    """Return `cell + offset`, wrapped along periodic axes, or None if it is outside the grid."""
    target = tuple(
        (coordinate + delta) % length if is_periodic else coordinate + delta
        for coordinate, delta, length, is_periodic in zip(cell, offset, shape, wrap, strict=True)
    )
    return target if all(0 <= coordinate < length for coordinate, length in zip(target, shape, strict=True)) else None


def traverse_component(seed, shape, offsets, wrap, is_connected):
    """Search breadth-first from `seed`. Return {cell: unwrapped position}, and the axes that it winds around."""
    unwrapped, winding_axes, queue = {seed: seed}, set(), deque([seed])
    while queue:
        cell = queue.popleft()
        for offset in offsets:
            neighbour = apply_offset(cell, offset, shape, wrap)
            if neighbour is None or not is_connected(cell, neighbour):
                continue
            position = tuple(
                unwrapped_coordinate + delta
                for unwrapped_coordinate, delta in zip(unwrapped[cell], offset, strict=True)
            )
            if neighbour not in unwrapped:
                unwrapped[neighbour] = position
                queue.append(neighbour)
            winding_axes |= {axis for axis in range(len(shape)) if unwrapped[neighbour][axis] != position[axis]}
    return unwrapped, winding_axes


def get_foreground_mask(grid, background):
    """Return the mask of cells that are neither missing nor equal to `background`."""
    values = np.asarray(grid)
    is_foreground = (values == values) & ~np.ma.getmaskarray(grid)
    return is_foreground if background is None else is_foreground & (values != background)


def find_components(grid, connectivity=None, by_value=False, background=0, wrap=False, labelled=False):
    """Return `(unwrapped, winding_axes)` for each connected component, in label order."""
    values, is_foreground = np.asarray(grid), get_foreground_mask(grid, background)
    offsets, wrap = get_neighbour_offsets(connectivity, values.ndim), broadcast_to_axes(wrap, values.ndim)

    def is_connected(cell, neighbour):
        return is_foreground[neighbour] and (not by_value or values[cell] == values[neighbour])

    if labelled:
        return _group_components_by_label(grid, background, wrap)
    components, visited = [], set()
    for cell in np.ndindex(values.shape):
        if is_foreground[cell] and cell not in visited:
            components.append(traverse_component(cell, values.shape, offsets, wrap, is_connected))
            visited.update(components[-1][0])
    return components


def _group_components_by_label(grid, background, wrap):
    """Merge the components of each label value. Each is unwrapped separately, and shifted to start inside the grid."""
    values, components_by_value = np.asarray(grid), {}
    for unwrapped, winding_axes in find_components(
        grid, 3**values.ndim - 1 if values.ndim < 4 else None, True, background, wrap
    ):
        period_shift = np.min(list(unwrapped.values()), axis=0) // values.shape * values.shape
        label_unwrapped, label_winding_axes = components_by_value.setdefault(values[min(unwrapped)].item(), ({}, set()))
        label_unwrapped |= {cell: tuple((position - period_shift).tolist()) for cell, position in unwrapped.items()}
        label_winding_axes |= winding_axes
    return [components_by_value[value] for value in sorted(components_by_value)]


def label(grid, **options):
    labels, components = np.zeros(np.shape(grid), int), find_components(grid, **options)
    for number, (unwrapped, _) in enumerate(components, 1):
        for cell in unwrapped:
            labels[cell] = number
    return labels, len(components)


def is_on_border(unwrapped, shape, wrap):
    wrap = broadcast_to_axes(wrap, len(shape))
    return any(
        not is_periodic and coordinate in (0, length - 1)
        for cell in unwrapped
        for coordinate, length, is_periodic in zip(cell, shape, wrap, strict=True)
    )


def measure(grid, **options):
    values, wrap = np.asarray(grid), options.get("wrap", False)
    rows = []
    for number, (unwrapped, winding_axes) in enumerate(find_components(grid, **options), 1):
        row = {"value": values[min(unwrapped)], "cells": len(unwrapped), "size": len(unwrapped)}
        row["label"] = row["value"] if options.get("labelled") else number
        row["on_border"] = is_on_border(unwrapped, values.shape, wrap)
        for axis, size in enumerate(values.shape):
            coordinates = [position[axis] for position in unwrapped.values()]
            start = min(coordinates) % size
            extent = (
                start,
                start + max(coordinates) - min(coordinates) + 1,
                sum(coordinates) % (size * len(coordinates)) / len(coordinates),
            )
            names = f"start_{axis}", f"stop_{axis}", f"centroid_{axis}"
            row |= dict(zip(names, (0, size, math.nan) if axis in winding_axes else extent, strict=True))
        rows.append(row)
    return rows


def filter_component_labels(grid, min_cells, max_cells, largest, on_border, touching, spanning, **options):
    """Return the sorted labels of the components that satisfy the filters."""
    values, wrap = np.asarray(grid), broadcast_to_axes(options["wrap"], np.ndim(grid))
    groups = {}
    for number, (unwrapped, winding_axes) in sorted(
        enumerate(find_components(grid, **options), 1), key=lambda numbered_region: -len(numbered_region[1][0])
    ):
        touched_boundaries = [
            set() if is_periodic else {cell[axis] for cell in unwrapped} & {0, values.shape[axis] - 1}
            for axis, is_periodic in enumerate(wrap)
        ]
        border_conditions = (
            zip(on_border, touched_boundaries, strict=True)
            if isinstance(on_border, tuple)
            else [(on_border, any(touched_boundaries))]
        )
        if (
            (min_cells or 0) <= len(unwrapped) <= (math.inf if max_cells is None else max_cells)
            and all(expected in (None, bool(touched)) for expected, touched in border_conditions)
            and (touching is None or any(touching[cell] for cell in unwrapped))
            and (
                spanning is None
                or spanning in winding_axes
                or touched_boundaries[spanning] == {0, values.shape[spanning] - 1}
            )
        ):
            groups.setdefault(values[min(unwrapped)] if options["by_value"] else None, []).append(number)
    return sorted(number for group in groups.values() for number in group[:largest])


def fill_holes(grid, max_cells=None, connectivity=None, by_value=False, background=0, wrap=False):
    values, is_foreground = np.ma.filled(grid, background), get_foreground_mask(grid, background)
    offsets, wrap, out = (
        get_neighbour_offsets(connectivity, values.ndim),
        broadcast_to_axes(wrap, values.ndim),
        values.copy(),
    )
    is_valid = get_foreground_mask(grid, None)
    for unwrapped, winding_axes in find_components(~is_foreground, connectivity, wrap=wrap):
        is_too_large = max_cells is not None and len(unwrapped) > max_cells
        if (
            winding_axes
            or is_too_large
            or any(apply_offset(cell, step, values.shape, wrap) is None for cell in unwrapped for step in offsets)
        ):
            continue
        adjacent_cells = {
            apply_offset(cell, offset, values.shape, wrap) for cell in unwrapped for offset in offsets
        } - set(unwrapped)
        if not by_value or len({values[cell] for cell in adjacent_cells}) == 1:
            backward_offset = max(offset for offset in offsets if offset < (0,) * values.ndim)
            value = values[apply_offset(min(unwrapped, key=unwrapped.get), backward_offset, values.shape, wrap)]
            for cell in filter(is_valid.__getitem__, unwrapped):
                out[cell] = value
    return out


def flood(grid, seed, tolerance=0, connectivity=None, wrap=False):
    values, is_foreground = np.asarray(grid).astype(object), get_foreground_mask(grid, None)

    def is_connected(_, neighbour):
        return is_foreground[neighbour] and abs(values[neighbour] - values[seed]) <= tolerance

    mask = np.zeros(values.shape, bool)
    for cell in traverse_component(
        seed,
        mask.shape,
        get_neighbour_offsets(connectivity, mask.ndim),
        broadcast_to_axes(wrap, mask.ndim),
        is_connected,
    )[0]:
        mask[cell] = True
    return mask


def compute_euclidean_distance(one, other, shape, spacing, wrap):
    """Return the Euclidean distance, by the minimum-image convention along periodic axes."""
    differences = np.abs(np.subtract(one, other))
    return np.linalg.norm(np.where(wrap, np.minimum(differences, shape - differences), differences) * spacing, axis=-1)


def _count_turns(heading, offset):
    """Return 0 for no change of direction, 2 for a reversal, and otherwise 1."""
    if heading in (None, offset):
        return 0
    return 2 if heading == tuple(-step for step in offset) else 1


class Maze:
    """An explicit move graph, with shortest distances by the queue-based Bellman-Ford algorithm."""

    def __init__(
        self, open_cells, connectivity=None, corners=None, metric="euclidean", cost=None, spacing=None, radius=0,
        wrap=False, cost_at="entry", height=None, effort=None, max_climb=None, allowed=None, turn_cost=0, links=None,
    ):  # fmt: skip
        self.passable_mask = get_foreground_mask(open_cells, 0)
        self.shape, ndim = self.passable_mask.shape, self.passable_mask.ndim
        self.cost = np.ones(self.shape) if cost is None else np.asarray(cost, float)
        self.passable_mask &= np.isfinite(self.cost) & np.isfinite(0 if height is None else height)
        self.offsets, self.wrap = get_neighbour_offsets(connectivity, ndim), broadcast_to_axes(wrap, ndim)
        self.corners = corners or ("squeeze" if isinstance(connectivity, np.ndarray) else "avoid")
        self.metric, self.spacing = metric, broadcast_to_axes(1.0 if spacing is None else spacing, ndim)
        self.cost_at, self.height, self.effort, self.max_climb = cost_at, height, effort, max_climb
        self.allowed, self.turn_cost, self.get_moves = allowed or {}, turn_cost, cache(self._compute_moves)
        self.links, self.traces_lines = (
            links or {},
            ndim == 2 and np.ndim(connectivity) == 0 and connectivity in (16, 32),
        )
        walls = np.argwhere(~self.passable_mask)
        for cell in np.ndindex(self.shape) if radius else ():
            self.passable_mask[cell] &= all(
                self.compute_euclidean_distance(cell, walls) > radius * (1 + RADIUS_TOLERANCE)
            )

    def compute_euclidean_distance(self, one, other):
        return compute_euclidean_distance(one, other, self.shape, self.spacing, self.wrap)

    def is_passable(self, cell, offset):
        target = apply_offset(cell, offset, self.shape, self.wrap)
        return target is not None and self.passable_mask[target]

    def is_move_allowed(self, cell, offset):
        """Return whether the target is passable and the move satisfies the corner rule."""
        if not self.is_passable(cell, offset):
            return False
        if self.corners == "squeeze":
            return True
        box = np.zeros([abs(step) + 1 for step in offset], bool)
        for corner in np.ndindex(box.shape):
            box[corner] = self.is_passable(
                cell,
                tuple(coordinate if step > 0 else -coordinate for coordinate, step in zip(corner, offset, strict=True)),
            )
        return box.all() if self.corners == "avoid" else flood(box, (0,) * box.ndim).flat[-1]

    def _compute_moves(self, cell):
        """Return {offset: (target, cost)} for the moves from `cell`."""
        moves = {}
        for offset in self.offsets:
            if self.traces_lines:
                if (cost := self._compute_line_cost(cell, offset)) < math.inf:
                    moves[offset] = apply_offset(cell, offset, self.shape, self.wrap), cost
            elif self.is_move_allowed(cell, offset) and (offset not in self.allowed or self.allowed[offset][cell]):
                target = apply_offset(cell, offset, self.shape, self.wrap)
                cost = (self.cost[cell] + self.cost[target]) / 2 if self.cost_at == "both" else self.cost[target]
                if (effort := self._compute_effort(cell, target, offset)) < math.inf:
                    moves[offset] = target, effort * cost
        return moves

    def _compute_line_cost(self, cell, offset):
        """Integrate the cost along a move by the midpoint rule, which is exact with 12 samples; inf if blocked."""
        points = [tuple(round((index + 0.5) / 12 * step) for step in offset) for index in range(12)]
        if not all(self.is_passable(cell, point) for point in points):
            return math.inf
        cells = [apply_offset(cell, point, self.shape, self.wrap) for point in points]
        for origin, first, second in zip(cells, points, points[1:], strict=False):
            step = second[0] - first[0], second[1] - first[1]
            if all(step) and not self.is_move_allowed(origin, step):
                return math.inf
        return self._compute_effort(cell, cells[-1], offset) * sum(self.cost[crossed] for crossed in cells) / 12

    def _compute_effort(self, cell, target, offset):
        run = math.hypot(*(step * size for step, size in zip(offset, self.spacing, strict=True)))
        rise = 0 if self.height is None else float(self.height[target]) - float(self.height[cell])
        if self.max_climb is not None and rise > self.max_climb:
            return math.inf
        if self.effort == "hiking":  # Tobler's hiking function, in seconds
            return run / (6000 / 3600 * math.exp(-3.5 * abs(rise / run + 0.05)))
        if self.effort:
            return float(self.effort(rise, run))
        return 1 if self.metric == "steps" else math.hypot(rise, run)

    def _iter_successors(self, cell, heading):
        """Yield `((target, heading), cost)` for each successor of a search state."""
        for (start, goal), cost in self.links.items():
            if start == cell and self.passable_mask[goal]:
                yield (goal, None), cost
        for offset, (target, cost) in self.get_moves(cell).items():
            if not self.turn_cost:
                yield (target, None), cost
            elif target != cell:
                yield (target, offset), cost + _count_turns(heading, offset) * self.turn_cost

    def distance(self, sources, initial=None, facing=None):
        min_distances = {}
        for source, value in zip(map(tuple, np.asarray(sources).tolist()), initial or repeat(0), strict=False):
            min_distances[source, facing] = min(value, min_distances.get((source, facing), math.inf))
        field, queue = np.full(self.shape, np.inf), deque(min_distances)
        while queue:
            state = queue.popleft()
            field[state[0]] = min(field[state[0]], min_distances[state])
            for target, cost in self._iter_successors(*state):
                candidate_distance = min_distances[state] + cost
                if candidate_distance + abs(candidate_distance) * IMPROVEMENT_TOLERANCE < min_distances.get(
                    target, math.inf
                ):
                    min_distances[target] = candidate_distance
                    queue.append(target)
        return field

    def compute_path_cost(self, cells, facing=None):
        """Return the cost of the path through `cells`. Raise ValueError if a step is not a valid move."""
        first, *others = map(tuple, np.asarray(cells).tolist())
        min_distances = {(first, facing): 0}
        for cell in others:
            candidates = [
                (successor, distance_so_far + cost)
                for state, distance_so_far in min_distances.items()
                for successor, cost in self._iter_successors(*state)
            ]
            min_distances = dict(
                sorted(
                    (
                        (successor, candidate_distance)
                        for successor, candidate_distance in candidates
                        if successor[0] == cell
                    ),
                    key=lambda pair: -pair[1],
                )
            )
        return min(min_distances.values())


def assert_nearest_sources(labels, fields):
    """Check `nearest` against one distance field per source. test_ties.py covers which of two tied sources wins."""
    min_distances = fields.min(axis=0)
    is_reached = np.isfinite(min_distances)
    np.testing.assert_array_equal(labels >= 0, is_reached)
    label_distances = np.take_along_axis(fields, labels[None], axis=0)[0]
    np.testing.assert_allclose(label_distances[is_reached], min_distances[is_reached], rtol=1e-10)
