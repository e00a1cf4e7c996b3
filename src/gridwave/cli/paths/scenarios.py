"""`path --scenarios`: the queries of a Moving AI benchmark."""

import click
import numpy as np

import gridwave as gw
from gridwave.cli.messages import print_note
from gridwave.cli.output import print_json
from gridwave.cli.paths.inputs import MazeInput, format_length


def run_scenarios(maze_input: MazeInput, scenario_file: str, grid: gw.Grid) -> None:
    """Output the length of each query, and note how many match the published lengths."""
    context, options = maze_input.context, maze_input.options
    scenarios = gw.read_scenarios(scenario_file, grid)
    lengths = scenarios.solve(
        grid,
        maze_input.create_rules(grid),
        cost=maze_input.read_terrain(options.cost, grid),
        speed=maze_input.read_terrain(options.speed, grid),
        height=maze_input.read_terrain(options.height, grid),
        on_note=print_note,
    )
    matches = scenarios.compare_lengths(lengths)
    table = {"length": np.where(np.isinf(lengths), -1, lengths), "published": scenarios.lengths, "matches": matches}
    context.writer.save(table)
    if context.output_options.as_json:
        print_json({"matching": int(matches.sum()), "scenarios": table})
    else:
        click.echo("".join(f"{format_length(length)}\n" for length in lengths.tolist()), nl=False)
    print_note(f"{matches.sum()} of {len(lengths)} lengths match the file's")
