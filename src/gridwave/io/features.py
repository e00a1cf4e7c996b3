"""Outlines and paths as vector features: geometries with one table row each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
lazy from rasterio.crs import CRS

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.frame import Frame
lazy from gridwave.core.outlines import Outlines

# A class evaluates its field annotations, which would trigger a lazy import. A type alias defers that.
type _OptionalCRS = CRS | None


class Features(NamedTuple):
    """Geometries in the ragged-array layout of `Outlines`.

    Line strings have one offset array, multi-line strings two, and multipolygons three.
    """

    coords: Array
    offsets: tuple[Array, ...]
    properties: dict[str, Array]
    crs: _OptionalCRS


def make_outline_features(outlines: Outlines, table: dict[str, Array] | None = None) -> Features:
    """Return one feature per component, with its label and its row of `table` as properties."""
    properties = {"label": outlines.labels}
    if table is not None:
        properties |= table
    row_counts = {len(column) for column in properties.values()}
    if row_counts != {len(outlines)} or (properties["label"] != outlines.labels).any():
        raise GridError(
            "the table's rows are not the outlines' regions. Call measure and outlines with the same options.",
            parameter="properties",
        )
    return Features(coords=outlines.coords, offsets=outlines.offsets, properties=properties, crs=outlines.crs)


def make_path_features(cells: Array, frame: Frame | None, properties: Mapping[str, object]) -> Features:
    """Return a line string through the centres of `cells`, in the coordinates of outlines; or none for no cells."""
    if cells.shape[1] not in (2, 3):
        raise GridError(f"GeoJSON holds 2 or 3 axes, and this path has {cells.shape[1]}. Use .csv.")
    if len(cells) == 1:  # a line string needs two positions
        cells = cells.repeat(2, axis=0)
    feature_count = min(len(cells), 1)
    return Features(
        coords=frame.to_map(cells) if frame else cells[:, ::-1] + 0.5,
        offsets=(np.arange(feature_count + 1) * len(cells),),
        properties={name: np.full(feature_count, value) for name, value in properties.items()},
        crs=frame.crs if frame else None,
    )


def concatenate_features(collections: Sequence[Features], properties: dict[str, Array]) -> Features:
    """Concatenate the geometries of `collections`, with `properties` as the new table."""
    crs = collections[0].crs
    if any(features.crs != crs for features in collections):
        raise GridError("a GeoJSON file has one CRS, and these files have several. Write one file per input.")
    offsets = []
    depth = max(len(features.offsets) for features in collections)
    for level_offsets in zip(*(_get_nested_offsets(features, depth) for features in collections), strict=True):
        lengths = np.concatenate(list(map(np.diff, level_offsets)))
        offsets.append(np.cumulative_sum(lengths, include_initial=True))
    coords = np.concatenate([features.coords for features in collections])
    return Features(coords=coords, offsets=tuple(offsets), properties=properties, crs=crs)


def _get_nested_offsets(features: Features, depth: int) -> tuple[Array, ...]:
    """Return the offsets, converting line strings to multi-line strings if `depth` requires it."""
    offsets = features.offsets
    return offsets if len(offsets) == depth else (*offsets, np.arange(len(offsets[-1])))
