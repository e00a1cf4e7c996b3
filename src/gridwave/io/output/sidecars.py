"""Decides which sidecar files are replaced or removed when a raster is written."""

import os
from collections.abc import Callable
lazy from filecmp import cmp

from gridwave.core.errors import GridError
from gridwave.io.gdal_drivers import get_world_file_suffixes
from gridwave.io.registry import ESRI, GDAL, IMAGE, TEXT, TIFF, get_format, get_suffix

# GDAL appends these to the raster's full name, so no other dataset can share them.
_PRIVATE_SUFFIXES = (".aux.xml", ".msk", ".ovr")


def plan_sidecar_changes(staged_path: str, target: str, is_input: Callable[[str], bool]) -> tuple[set[str], set[str]]:
    """Return the names of the stale sidecars to remove, and of the staged sidecars to move next to `target`.

    Neither includes an input, or a sidecar that another dataset shares.
    """
    staging_directory, staged_name = os.path.split(staged_path)
    directory, name = os.path.split(target)
    staged_names = set(os.listdir(staging_directory)) - {staged_name}
    stem, suffix = os.path.splitext(name)[0], get_suffix(staged_name)
    sidecar_suffixes = _get_sidecar_suffixes(suffix)
    if not sidecar_suffixes:
        return set(), staged_names
    siblings = [sibling for sibling in os.listdir(directory) if sibling.startswith(f"{stem}.") and sibling != name]
    dataset_suffixes = [get_suffix(sibling) for sibling in siblings if os.path.splitext(sibling)[0] == stem]
    stale_names = set()
    for sibling in siblings:
        path, sidecar_suffix = os.path.join(directory, sibling), sibling.removeprefix(stem).lower()
        if sidecar_suffix not in sidecar_suffixes or not os.path.isfile(path):
            continue
        replacement = stem + sidecar_suffix
        # Too many formats use a .prj file to assume that one without its raster is unused.
        has_unknown_owner = sidecar_suffix == ".prj" and not os.path.exists(target)
        if is_input(path):
            staged_names.discard(replacement)
        elif not has_unknown_owner and not any(_may_use_sidecar(other, sidecar_suffix) for other in dataset_suffixes):
            stale_names.add(sibling)
        elif replacement in staged_names:
            if not cmp(path, os.path.join(staging_directory, replacement), shallow=False):
                raise GridError(
                    f"its georeferencing would overwrite {sibling}, which belongs to another dataset. "
                    "Choose another name."
                )
            staged_names.remove(replacement)
    return stale_names, staged_names


def _get_sidecar_suffixes(suffix: str) -> tuple[str, ...]:
    """Return what follows the stem in the names of the sidecars that GDAL reads for a raster with `suffix`."""
    private_suffixes = tuple(suffix + private_suffix for private_suffix in _PRIVATE_SUFFIXES)
    if get_format(suffix) is ESRI:
        return (*private_suffixes, ".prj")
    if get_format(suffix) in (TIFF, IMAGE):
        return (*private_suffixes, *get_world_file_suffixes(suffix))
    return ()


def _may_use_sidecar(dataset_suffix: str, sidecar_suffix: str) -> bool:
    """Return whether GDAL may read a sidecar with `sidecar_suffix` for a file with `dataset_suffix`."""
    file_format = get_format(dataset_suffix)
    if sidecar_suffix == ".prj":
        return file_format in (TEXT, ESRI, GDAL) and dataset_suffix not in (".prj", ".json")
    return file_format in (TIFF, IMAGE, GDAL) and sidecar_suffix in get_world_file_suffixes(dataset_suffix)
