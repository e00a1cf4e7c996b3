"""Atomic writes, which never replace an input or a directory that holds other data."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
lazy import json
lazy from shutil import rmtree

from gridwave.core.errors import GridError
from gridwave.io.output.sidecars import plan_sidecar_changes
from gridwave.io.reading import FilePath
from gridwave.io.registry import get_suffix

# The attribute in which a Zarr group that gridwave wrote lists its arrays.
ARRAY_NAMES_ATTRIBUTE = "gridwave_arrays"

_ZARR_METADATA_FILES = {"zarr.json", ".zarray", ".zgroup", ".zattrs", ".zmetadata"}
_ZARR_CHUNK_KEY = r"(c|\d+)(\.\d+)*"


def validate_output_path(path: FilePath, formats: Iterable[str], inputs: Iterable[FilePath]) -> None:
    """Check that `path` has a suffix in `formats` and is safe to replace, before any result is computed."""
    name, target = os.fspath(path), os.path.realpath(path)
    if _is_input(target, inputs):
        raise GridError(f"{name} is an input, and inputs are never overwritten. Choose another name.")
    if get_suffix(path) not in formats:
        raise GridError(f"{name}: this result is written as {', '.join(formats)}. Use one of those suffixes.")
    if not os.path.isdir(os.path.dirname(target)):
        raise GridError(f"{name}: there is no such directory. Create it first.")
    if not os.path.exists(target) or os.path.isfile(target):
        return
    if get_suffix(path) != ".zarr" or not os.path.isdir(target):
        raise GridError(f"{name} is a directory or a device, which is not replaced. Choose another name.")
    if not (_contains_only_zarr_array(target) or _is_gridwave_zarr_group(target)):
        raise GridError(
            f"{name} is a Zarr group or a directory with content that gridwave did not write, so it is not replaced. "
            "Choose another name."
        )


def _is_input(target: str, inputs: Iterable[FilePath]) -> bool:
    return any(_overlaps_input(target, input_path) for input_path in inputs)


def _overlaps_input(target: str, input_path: FilePath) -> bool:
    """Return whether both paths are the same file, or one contains the other. "-" is standard input."""
    with suppress(OSError):  # one of them does not exist
        if os.path.samestat(os.stat(target), os.fstat(0) if input_path == "-" else os.stat(input_path)):
            return True
    shorter_path, longer_path = sorted((target, os.path.realpath(input_path)), key=len)
    return input_path != "-" and longer_path.startswith(shorter_path + os.sep)


def _read_zarr_metadata(directory: str, name: str) -> dict[str, object]:
    """Return the JSON object in a metadata file, or an empty one if the file is missing or invalid."""
    with suppress(OSError, ValueError), open(os.path.join(directory, name), "rb") as stream:
        if isinstance(metadata := json.load(stream), dict):
            return metadata
    return {}


def _contains_only_zarr_array(directory: str) -> bool:
    """Return whether `directory` holds the metadata and chunks of a Zarr array, and no other file."""
    is_version_3_array = _read_zarr_metadata(directory, "zarr.json").get("node_type") == "array"
    if not is_version_3_array and not _read_zarr_metadata(directory, ".zarray"):
        return False
    return all(
        re.fullmatch(_ZARR_CHUNK_KEY, name) or (parent == directory and name in _ZARR_METADATA_FILES)
        for parent, subdirectories, files in os.walk(directory)
        for name in subdirectories + files
    )


def _is_gridwave_zarr_group(directory: str) -> bool:
    """Return whether `directory` is a Zarr group that holds only the arrays that gridwave wrote to it."""
    attributes = _read_zarr_metadata(directory, "zarr.json").get("attributes")
    if not attributes:
        attributes = _read_zarr_metadata(directory, ".zattrs")
    array_names = attributes.get(ARRAY_NAMES_ATTRIBUTE) if isinstance(attributes, dict) else None
    return isinstance(array_names, list) and all(
        name in array_names and _contains_only_zarr_array(os.path.join(directory, name))
        for name in set(os.listdir(directory)) - _ZARR_METADATA_FILES
    )


@contextmanager
def replace_atomically(path: FilePath, inputs: Iterable[FilePath] = ()) -> Iterator[str]:
    """Yield a path in a staging directory. On success, that file and its sidecar files replace `path` and its own."""
    target = os.path.realpath(path)
    directory, name = os.path.split(target)
    if get_suffix(name) != get_suffix(path):  # a symbolic link's suffix, not its target's, selects the format
        name = os.path.splitext(name)[0] + get_suffix(path)
    staging_directory = os.path.join(directory, f".gridwave-{os.urandom(6).hex()}")
    staged_path, backup_path = os.path.join(staging_directory, name), os.path.join(staging_directory, ".old")
    try:
        os.mkdir(staging_directory)
        yield staged_path
        stale_sidecars, new_sidecars = plan_sidecar_changes(staged_path, target, partial(_is_input, inputs=inputs))
        if os.path.isfile(target) and os.path.isfile(staged_path):
            os.chmod(staged_path, stat.S_IMODE(os.stat(target).st_mode))
        elif os.path.exists(target):
            os.rename(target, backup_path)  # a directory cannot be replaced in one step
        os.replace(staged_path, target)
        for sidecar in stale_sidecars:
            os.remove(os.path.join(directory, sidecar))
        for sidecar in new_sidecars:
            os.replace(os.path.join(staging_directory, sidecar), os.path.join(directory, sidecar))
    except GridError as error:
        raise GridError(f"{os.fspath(path)} was not written: {error}", parameter=error.parameter) from None
    except OSError as error:
        raise GridError(f"{os.fspath(path)} was not written: {error.strerror or error}") from None
    finally:
        if os.path.exists(backup_path) and not os.path.exists(target):
            os.rename(backup_path, target)
        rmtree(staging_directory, ignore_errors=True)
