"""The `gridwave` command group and its error handling."""

import io
import signal
import sys
from collections import UserDict
from contextlib import suppress
from typing import Any

import click

import gridwave as gw
from gridwave.cli.messages import ERROR_EXIT_STATUS, print_note
from gridwave.cli.signals import SignalInterrupt
lazy from gridwave.cli import paths, regions

SIGNAL_EXIT_STATUS_BASE = 128

_REGION_COMMANDS = (
    *("count", "label", "measure", "measure-overlap", "measure-contacts", "outlines"),
    *("keep", "fill-holes", "sieve", "split", "grow", "clearance", "compute-thickness", "flood"),
)
_PATH_COMMANDS = ("path", "distance", "nearest", "distance-matrix", "flow", "visible")


class _LazyCommands(UserDict[str, Any]):
    """Maps a name to a function that returns the command's package, so that only the invoked command is imported."""

    def __getitem__(self, name: str) -> click.Command:
        command: click.Command = getattr(self.data[name](), name.replace("-", "_"))
        return command


class _CommandGroup(click.Group):
    """Reports each expected error as one line, without a traceback."""

    def invoke(self, ctx: click.Context) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # as standard error does
        try:
            super().invoke(ctx)
            sys.stdout.flush()  # click handles a closed pipe quietly only if it is detected here
            return
        except BrokenPipeError:
            raise
        except (gw.GridError, OSError) as error:
            print_note(f"Error: {error}")
        except MemoryError:
            print_note("Error: out of memory. NPY and Zarr files can be read in parts, with `chunks`.")
        except SignalInterrupt as interrupt:
            if interrupt.signal is not signal.SIGINT:
                with suppress(OSError):  # after a hangup there may be no terminal
                    print_note(f"Error: stopped by {interrupt.signal.name}. No partial file was left.")
            raise click.exceptions.Exit(SIGNAL_EXIT_STATUS_BASE + interrupt.signal) from None
        except KeyboardInterrupt:
            raise click.exceptions.Exit(SIGNAL_EXIT_STATUS_BASE + signal.SIGINT) from None
        raise click.exceptions.Exit(ERROR_EXIT_STATUS)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands without truncating their summaries."""
        summaries = [(name, command.get_short_help_str(sys.maxsize)) for name, command in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(summaries)


@click.group(
    cls=_CommandGroup,
    commands=_LazyCommands(
        dict.fromkeys(_REGION_COMMANDS, lambda: regions) | dict.fromkeys(_PATH_COMMANDS, lambda: paths)
    ),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="gridwave")
def app() -> None:
    """Connected components and shortest paths on grids.

    FILE is a text grid, an image, a TIFF, a GIS raster, NPY, NPZ, NIfTI, NRRD, Zarr, a Moving AI map or
    a ROS map. Without FILE, or with -, text is read from standard input.

    \b
    Examples:
      gridwave count blocks.txt
      gridwave path maze.png --picture solved.png
    """
