"""The files that --intensity, --touching and the second argument of measure-overlap name for each input of a batch."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import gridwave as gw
from gridwave.cli.batches import BatchInput, is_paired_pattern
lazy from gridwave.cli.regions.intensities import derive_column_name, split_column_name


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PairedInput:
    """An input file, the option values that apply to it, and the option that names each of its paired files."""

    file: str
    intensity: tuple[str, ...]
    touching: tuple[str, ...]
    second_file: str | None
    paired_files: dict[str, str]

    def check_paired_files(self) -> None:
        for paired_file, option in self.paired_files.items():
            if not os.path.exists(paired_file):
                raise gw.GridError(f"{self.file}: its {option} file {paired_file} does not exist.")


def pair_input(
    batch_input: BatchInput, *, intensity: Sequence[str], touching: Sequence[str], second_file: str | None
) -> PairedInput:
    """Replace each pattern among the option values by the file that it names for `batch_input`."""
    paired_files = {}

    def resolve_value(value: str, option: str) -> str:
        if not is_paired_pattern(value):
            return value
        column_name, file = "", batch_input.substitute_wildcards(value, option)
        if option == "--intensity":
            column_name, file = split_column_name(file)
            if not column_name and len(intensity) > 1:
                column_name = derive_column_name(value)
        file = os.path.expanduser(file)
        paired_files[file] = option
        return f"{column_name}={file}" if column_name else file

    return PairedInput(
        file=batch_input.file,
        intensity=tuple(resolve_value(value, "--intensity") for value in intensity),
        touching=tuple(resolve_value(value, "--touching") for value in touching),
        second_file=None if second_file is None else resolve_value(second_file, "B"),
        paired_files=paired_files,
    )
