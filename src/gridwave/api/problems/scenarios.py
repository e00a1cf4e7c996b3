"""The scenario files of the Moving AI pathfinding benchmarks."""

from dataclasses import dataclass

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.api.grid import Grid, as_grid
from gridwave.api.problems.rules import MazeBuilder, MazeRules, NoteHandler
from gridwave.core.arrays import Array
from gridwave.io.formats import movingai
from gridwave.io.reading import FilePath
from gridwave.selection.mazes import resolve_passable_mask

# The costs of `Maze.prepare` and of an unprepared query both grow with the map, so the query count decides.
MIN_QUERIES_TO_PREPARE = 2000


@dataclass(frozen=True, kw_only=True, eq=False)
class Scenarios:
    """The queries of a Moving AI benchmark, as `read_scenarios` returns them.

    Attributes
    ----------
    starts, goals : ndarray of shape (n, ndim)
        The endpoints, as array indices.
    lengths : ndarray of shape (n,)
        The published optimal lengths.

    Examples
    --------
    >>> scenarios = gw.Scenarios(starts=np.array([[0, 0]]), goals=np.array([[0, 2]]), lengths=np.array([2.0]))
    >>> scenarios.compare_lengths(scenarios.solve(gw.parse(["..."])))
    array([ True])
    """

    starts: Array
    goals: Array
    lengths: Array

    def solve(
        self,
        grid: Grid,
        rules: MazeRules | None = None,
        *,
        cost: Grid | ArrayLike | None = None,
        speed: Grid | ArrayLike | None = None,
        height: Grid | ArrayLike | None = None,
        on_note: NoteHandler | None = None,
    ) -> Array:
        """Return the shortest-path length of each query, or inf if it has no path.

        A query that starts on water stays on water.

        Parameters
        ----------
        grid : Grid
            The map that the scenarios are for.
        rules : MazeRules, optional
            The walls and the moves.
        cost, speed, height : Grid or array_like, optional
            As in `MazeProblem`.
        on_note : callable, optional
            Is called with a message for each assumption, such as an inferred passable value.

        Returns
        -------
        lengths : ndarray of shape (n,)
            The float64 lengths, in the order of `starts`.
        """
        builder = MazeBuilder(grid, rules or MazeRules(), cost=cost, speed=speed, height=height)
        water_mask = builder.grid.map_metadata.water_mask
        lengths = np.full(len(self.starts), np.inf)
        is_on_water = np.zeros(len(lengths), bool) if water_mask is None else water_mask[tuple(self.starts.T)]
        notes = builder.list_spacing_notes()
        for indices in (np.flatnonzero(~is_on_water), np.flatnonzero(is_on_water)):
            if not len(indices):
                continue
            first_start = tuple(self.starts[indices[0]].tolist())
            passable_mask, note = resolve_passable_mask(builder.grid, builder.options, [first_start])
            if note:
                notes.append(note)
            maze = builder.build_maze(builder.apply_wall_mask(passable_mask))
            indices = indices[maze.open_cells[tuple(self.starts[indices].T)]]
            if len(indices) >= MIN_QUERIES_TO_PREPARE:
                maze.prepare()
            lengths[indices] = maze.lengths(self.starts[indices], self.goals[indices])
        if on_note is not None:
            for note in notes:
                on_note(note)
        return lengths

    def compare_lengths(self, lengths: Array) -> Array:
        """Return whether each of `lengths` equals the published length, within the file's rounding error.

        Parameters
        ----------
        lengths : ndarray of shape (n,)
            The computed lengths, as `solve` returns them.

        Returns
        -------
        matches : ndarray of bool, of shape (n,)
            True where the difference is at most 0.0051, or 1e-5 times the published length if that is larger.
        """
        return movingai.Scenarios(starts=self.starts, goals=self.goals, lengths=self.lengths).matches(lengths)


def read_scenarios(path: FilePath, grid: Grid) -> Scenarios:
    """Read a 2D or 3D Moving AI scenario file.

    Parameters
    ----------
    path : str or os.PathLike
        The .scen or .3dscen file.
    grid : Grid
        The map that the scenarios are for. Its shape is checked against them.

    Returns
    -------
    scenarios : Scenarios
        The endpoints and published lengths.

    References
    ----------
    .. [1] N. R. Sturtevant, "Benchmarks for Grid-Based Pathfinding", IEEE Transactions on Computational Intelligence
           and AI in Games, 4(2), 2012.

    Examples
    --------
    >>> with open("row.scen", "w") as file:
    ...     print("version 1", "0 row.map 3 1 0 0 2 0 2", sep="\\n", file=file)
    >>> grid = gw.parse(["..."])
    >>> gw.read_scenarios("row.scen", grid).solve(grid)
    array([2.])
    """
    scenarios = movingai.read_scenarios(path, as_grid(grid).shape)
    return Scenarios(starts=scenarios.starts, goals=scenarios.goals, lengths=scenarios.lengths)
