"""Links: directed edges between arbitrary cells, such as portals, stairs and ferries."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gridwave.core.arrays import Array
from gridwave.kernels.paths import LinkTable


@dataclass(frozen=True, kw_only=True, eq=False)
class Links:
    """At least one link on a grid of `shape`. Each joins two different cells, at a finite, non-negative cost."""

    shape: tuple[int, ...]
    start_indices: Array
    goal_indices: Array
    costs: Array

    @cached_property
    def offsets(self) -> Array:
        """Each link's goal minus its start, as `(link_count, ndim)`."""
        starts = np.unravel_index(self.start_indices, self.shape)
        return np.asarray(np.subtract(np.unravel_index(self.goal_indices, self.shape), starts).T)

    @cached_property
    def max_cost(self) -> float:
        """The maximum of `costs`."""
        return float(self.costs.max())

    @cached_property
    def forward_table(self) -> LinkTable:
        """The kernels' view of the links, by start."""
        return self._create_table(self.start_indices, self.goal_indices)

    @cached_property
    def backward_table(self) -> LinkTable:
        """The kernels' view of the links, by goal."""
        return self._create_table(self.goal_indices, self.start_indices)

    def _create_table(self, origins: Array, targets: Array) -> LinkTable:
        order, is_origin = origins.argsort(kind="stable"), np.zeros(self.shape, bool)
        is_origin.put(origins, True)
        return LinkTable(
            origins=origins[order],
            targets=targets[order],
            costs=self.costs[order],
            offsets=np.ascontiguousarray(self.offsets[order], np.intp),
            origin_bits=np.packbits(is_origin, bitorder="little"),
        )

    def scale_heuristic_weights(self, weights: Array, wrap: tuple[bool, ...]) -> Array:
        """Scale down the rows of A* `weights` until no link reduces the heuristic by more than its cost."""
        distances = np.abs(self.offsets)
        distances = np.where(wrap, np.minimum(distances, self.shape - distances), distances)
        estimates = (distances @ weights.T).max(axis=1, initial=0)
        is_shortcut = self.costs < estimates
        return np.asarray(weights * (self.costs[is_shortcut] / estimates[is_shortcut]).min(initial=1))


def extract_link_steps(cells: Array) -> tuple[Array, Array]:
    """Return the cells of a kernel's path, which lists the start of each link twice, and a mask of its link steps."""
    is_repeat = (cells[1:] == cells[:-1]).all(axis=1)
    return cells[np.append(~is_repeat, True)], np.roll(is_repeat, 1)[~is_repeat]
