"""File name patterns: expanding the inputs, and pairing each input with the files that options name."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
lazy import fnmatch
lazy import glob
lazy from pathlib import PurePath

import click

import gridwave as gw
from gridwave.cli.parsing import Command

# The options of a batch command that read a grid.
GRID_OPTIONS = ("--intensity", "--touching")

# The wildcards that pair files, and the regular expression that captures what each matches.
_WILDCARD_GROUPS = {"**/": "((?:.*/)?)", "*": "([^/]*)"}
_WILDCARD = re.compile(r"(\*\*/|\*)")


class BatchCommand(Command):
    """A command that takes several inputs, and refuses an option's pattern that the shell has expanded into them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        triples = list(zip(args, args[1:], args[2:], strict=False))  # the parser consumes `args`
        remaining_args = super().parse_args(ctx, args)
        files = ctx.params["files"] or ()
        for option, value, next_argument in triples:
            if len(files) > 1 and option in GRID_OPTIONS and next_argument in files and os.path.exists(value):
                raise gw.GridError(
                    f"the input {next_argument} directly follows {option} {value}, as when the shell expands a "
                    f"pattern. To pair files, quote both patterns: '*_a.tif' {option} '*_b.tif'. "
                    f"To use {value} for every input, put the inputs before {option}."
                )
        return remaining_args


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BatchInput:
    """An input file, and the text that each `*` matched if a pattern named it."""

    file: str
    wildcard_matches: tuple[str, ...] = ()

    def substitute_wildcards(self, pattern: str, option: str) -> str:
        """Return `pattern` with each `*` replaced by the text that the input's `*` matched."""
        wildcard_count = len(_WILDCARD.findall(_normalize_separators(pattern)))
        if wildcard_count != len(self.wildcard_matches):
            raise gw.GridError(
                f"{option} {pattern} is paired with the inputs by the text that * matches, so name the inputs by a "
                f"quoted pattern with as many * ({wildcard_count}), as in '*_a.tif' {option} '*_b.tif'."
            )
        matches = iter(self.wildcard_matches)
        return _WILDCARD.sub(lambda _: next(matches), _normalize_separators(pattern))


def expand_inputs(arguments: Sequence[str]) -> list[BatchInput]:
    """Return the inputs that the FILE arguments name, with each pattern's matches in sorted order."""
    inputs = []
    for argument in arguments or ["-"]:
        if os.path.exists(argument) or not set(argument) & set("*?["):
            inputs.append(BatchInput(file=argument))
            continue
        pattern = os.path.expanduser(argument)
        files = sorted(glob.glob(pattern, recursive=True))
        if not files:
            raise gw.GridError(f"no file matches the pattern {argument}.")
        inputs += [BatchInput(file=file, wildcard_matches=_match_wildcards(pattern, file)) for file in files]
    return inputs


def is_paired_pattern(value: str) -> bool:
    """Whether an option's value is a pattern. A lone `*` is a symbol, and an existing file is itself."""
    return "*" in value and len(value) > 1 and not os.path.exists(value)


def _normalize_separators(path: str) -> str:
    return path.replace(os.sep, "/")


def _match_wildcards(pattern: str, file: str) -> tuple[str, ...]:
    """Return the text that each wildcard of `pattern` matches in `file`, or nothing if that is undefined."""
    parts = _WILDCARD.split(PurePath(pattern).as_posix())
    expression = "".join(_WILDCARD_GROUPS.get(part) or fnmatch.translate(part).removesuffix(r"\z") for part in parts)
    match = re.fullmatch(expression, PurePath(file).as_posix(), re.IGNORECASE if os.name == "nt" else re.NOFLAG)
    return match.groups() if match else ()
