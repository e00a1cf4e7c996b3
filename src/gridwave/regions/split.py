"""Separates touching objects with a watershed of the Euclidean distance transform."""

import numpy as np

from gridwave.core.arrays import Array
from gridwave.regions.cells import compute_foreground_mask, find_ignored_cells
from gridwave.regions.clearance import compute_region_distances, encode_classes
from gridwave.regions.flooding.watershed import flood_from_peaks
from gridwave.regions.labeling.in_memory import InMemoryComponents
from gridwave.regions.labeling.options import LabelingMode, LabelingOptions
lazy from gridwave.regions.filters import RegionFilter

# Distances are float32, so a peak whose depth equals `min_depth` needs this relative tolerance.
DEPTH_TOLERANCE = 1e-5

# The default `min_depth` is at least this fraction of the component's largest distance, since the indentations of a
# boundary grow with the object.
DEFAULT_DEPTH_FRACTION = 0.15

_INT32 = np.dtype(np.int32)


def split_components(
    cells: Array,
    options: LabelingOptions,
    *,
    spacing: tuple[float, ...],
    min_depth: float | None = None,
    has_explicit_background: bool = False,
    region_filter: RegionFilter | None = None,
    workers: int | None = None,
) -> tuple[Array, int]:
    """Return the label image of the watershed segments, and the number of them that pass `region_filter`."""
    if not cells.size:
        return np.zeros(cells.shape, _INT32), 0
    min_spacing = min(spacing)
    depth_fraction = 0.0
    if min_depth is None:
        min_depth = max(min_spacing, max(spacing) / 2)
        depth_fraction = DEFAULT_DEPTH_FRACTION * (1 - DEPTH_TOLERANCE)
    # Normalizing by the finest spacing makes the result independent of the unit.
    relative_spacing = tuple(step / min_spacing for step in spacing)
    relative_depth = min_depth / min_spacing * (1 - DEPTH_TOLERANCE)

    is_foreground = np.ascontiguousarray(compute_foreground_mask(cells, options.background))
    classes = encode_classes(cells, options, workers)
    distances = compute_region_distances(
        is_foreground,
        classes=classes,
        is_ignored=find_ignored_cells(cells, options.background, has_explicit_background=has_explicit_background),
        spacing=relative_spacing,
        wrap=options.wrap,
        limit=np.inf,
        dtype=np.dtype(np.float32),
        workers=workers,
    )
    segments = flood_from_peaks(
        np.ascontiguousarray(distances),
        classes,
        options,
        workers,
        min_depth=relative_depth,
        min_depth_fraction=depth_fraction,
    )
    return _relabel_segments(segments, options, region_filter, workers)


def _relabel_segments(
    segments: Array, options: LabelingOptions, region_filter: RegionFilter | None, workers: int | None
) -> tuple[Array, int]:
    """Number the int32 `segments` in row-major order and erase those that fail the filter, in place."""
    segment_options = options.with_mode(LabelingMode.BY_VALUE).with_background(0)
    if region_filter is None:
        components = InMemoryComponents(segments, segment_options, workers)
        return components.write_labels(_INT32, segments), components.count
    ranking_options = options.with_mode(LabelingMode.BINARY)  # `largest` ranks all segments together
    components = InMemoryComponents(segments, segment_options, workers, region_filter.extend_request(ranking_options))
    is_selected = region_filter.select_components(components.statistics, ranking_options)
    return components.write_labels(_INT32, segments, is_selected), int(np.count_nonzero(is_selected))
