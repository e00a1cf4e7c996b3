"""The 2D view of a grid and its results: sliced, cropped and downsampled for display."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from numpy.typing import ArrayLike

from gridwave.core.arrays import Array, CellArray, format_shape, get_chunked_array, is_masked, to_array, to_bool_mask
from gridwave.core.errors import GridError, make_argument_error
from gridwave.core.missing import fill_masked
from gridwave.core.path import Path

type Window = tuple[slice | int, ...]

CROP_MARGIN = 3  # cells of unknown space that remain around a cropped map
MIN_PASSABLE_LUMINANCE = 0.35
# Contrast stretching saturates the cells beyond these percentiles, which are estimated from a sample.
CONTRAST_PERCENTILES = (0.2, 99.8)
MIN_PERCENTILE_SAMPLE_SIZE = 1000
MAX_PERCENTILE_SAMPLE_SIZE = 2**20
# The colour scale ends at this percentile of the positive distances, if their maximum exceeds it by this ratio.
COLOUR_SCALE_PERCENTILE = 98
MIN_OUTLIER_RATIO = 1.5


class NormalizedLuminance(NamedTuple):
    """Grey levels from 0 to 1, which are displayed without contrast stretching."""

    values: Array


class View:
    """The 2D layers to display. A map is cropped to its known cells and the results.

    Attributes:
        block_size: The downsampling factor: a cell of the view covers this many grid cells along each axis.
        luminance: The grid's grey levels, from 0 to 1.
        is_binary: Whether the grid has at most two values.
        labels: The label image, or None.
        distance: The distance field, with -1 for unreached cells, or None.
        source_mask: The sources of the distance field, or None if there is no field or there is a path.
        path_cells: The path's (row, column) points relative to the view's origin, not downsampled, or None.
        wrapping_moves: The indices of the path's moves that cross a periodic boundary.
        flow: The offset of each cell's next move in a 2D grid, or None.
        displayed_axes: The grid axes of the rows and the columns; for a 1D grid, only of the columns.
        slice_name: A description of the displayed slice of a volume, or "".
    """

    def __init__(
        self,
        grid: ArrayLike | NormalizedLuminance,
        labels: ArrayLike | None,
        distance: ArrayLike | None,
        path: Path | None,
        axis: int,
        index: int | None,
        max_shape: tuple[int, int],
        unknown: Array | None = None,
        flow: Array | None = None,
        source_mask: Array | None = None,
    ) -> None:
        values = grid.values if isinstance(grid, NormalizedLuminance) else validate_layer(grid, "the grid", None)
        shape = values.shape
        label_layer = None if labels is None else validate_layer(labels, "labels", shape)
        distance_layer = None if distance is None else validate_layer(distance, "distance", shape)
        if not values.size:
            raise GridError(f"cannot draw an empty grid of shape {format_shape(shape)}.", parameter="grid")
        if path is not None and (path.cells.shape[1] != len(shape) or (path.cells >= shape).any()):
            raise GridError(f"`path` has points outside the {format_shape(shape)} grid.", parameter="path")

        if unknown is not None and unknown.shape == shape and len(shape) == 2:
            window = _find_crop_window(unknown, label_layer, distance_layer, path)
        else:
            window = _choose_slice_window(shape, axis, index, label_layer, distance_layer, path)
        self.slice_name = _describe_slice(window)
        self.displayed_axes = [grid_axis for grid_axis, item in enumerate(window) if isinstance(item, slice)]

        image = _extract_slice(values, window)
        self.block_size = max(-(-size // max_size) for size, max_size in zip(image.shape, max_shape, strict=True))
        self.is_binary = False
        if not isinstance(grid, NormalizedLuminance):
            image, self.is_binary = _stretch_contrast(image)
        self.luminance = _compute_block_means(image, self.block_size)

        # Max pooling keeps a region of one cell visible.
        self.labels: Array | None = None
        if label_layer is not None:
            label_image = np.nan_to_num(_extract_slice(label_layer, window))
            self.labels = _reduce_blocks(label_image, self.block_size, np.maximum)
        self.distance: Array | None = None
        self.source_mask: Array | None = None
        if distance_layer is not None:
            distance_image = _mark_unreached(_extract_slice(distance_layer, window, fill_value=-1))
            self.distance = _reduce_blocks(distance_image, self.block_size, np.maximum)
            if path is None:
                source_image = distance_image == 0 if source_mask is None else _extract_slice(source_mask, window)
                self.source_mask = _reduce_blocks(source_image, self.block_size, np.maximum)
        self.path_cells = None if path is None else _project_points(path.cells, window)
        self.wrapping_moves = [] if path is None else _find_wrapping_moves(path)
        self.flow: Array | None = None
        if flow is not None and len(shape) == 2:
            self.flow = flow[window][:: self.block_size, :: self.block_size]

    @cached_property
    def max_colour_distance(self) -> float:
        """The distance at which the colour scale ends: the maximum, unless a few cells are outliers."""
        assert self.distance is not None
        distances = self.distance[self.distance > 0]
        if not distances.size:
            return 0
        maximum, percentile = (
            float(distances.max()),
            float(np.percentile(distances, COLOUR_SCALE_PERCENTILE, method="higher")),
        )
        return percentile if maximum > MIN_OUTLIER_RATIO * percentile else maximum


def validate_layer(layer: ArrayLike, name: str, shape: tuple[int, ...] | None) -> CellArray:
    """Convert the argument `name` to an array, without loading a chunked one, and check its shape."""
    chunked = get_chunked_array(layer)
    array: CellArray = to_array(layer, name) if chunked is None else chunked
    if shape is not None and array.shape != shape:
        raise make_argument_error(name, f"is {format_shape(array.shape)}, but the grid is {format_shape(shape)}.")
    return array


def rasterize_path(path: Path, shape: tuple[int, ...]) -> Array:
    """Return the cells on a smoothed path's segments, one per step along each segment's major axis."""
    segments = [
        np.linspace(vertex, vertex + offset, np.abs(offset).max(), endpoint=False)
        for vertex, offset in zip(path.cells[:-1], path._compute_offsets(), strict=True)
    ]
    points = np.concatenate([*segments, path.cells[-1:]])
    return np.asarray(np.floor(points + 0.5).astype(np.int64) % shape)


def render_relief(values: ArrayLike, passable_mask: Array, *, high_is_light: bool) -> NormalizedLuminance:
    """Map heights or costs to grey levels. Walls are black."""
    values = to_array(values)
    image = np.where(passable_mask & fill_masked(np.isfinite(values)), np.asarray(values, np.float32), np.nan)
    is_valid = ~np.isnan(image)
    luminance, _ = _stretch_contrast(image if high_is_light else -image)
    is_constant = luminance.min(where=is_valid, initial=1) == luminance.max()
    passable_luminance = 1.0 if is_constant else MIN_PASSABLE_LUMINANCE + luminance * (1 - MIN_PASSABLE_LUMINANCE)
    return NormalizedLuminance(np.where(is_valid, passable_luminance, 0))


def _choose_slice_window(
    shape: tuple[int, ...],
    axis: int,
    index: int | None,
    labels: CellArray | None,
    distance: CellArray | None,
    path: Path | None,
) -> Window:
    """Return the window of a 2D slice: at `index`, through the start, or with the largest labelled area."""
    ndim = len(shape)
    if ndim <= 2:
        return (slice(None),) * ndim
    if not -ndim <= axis < ndim:
        raise GridError(f"`axis` must be from 0 to {ndim - 1}, not {axis}.", parameter="axis")
    if index is not None and not 0 <= index < shape[axis]:
        raise GridError(
            f"a {format_shape(shape)} grid has no slice {index} of axis {axis}. "
            f"`index` must be from 0 to {shape[axis] - 1}.",
            parameter="index",
        )
    other_axes = [other for other in range(ndim) if other != axis % ndim]
    displayed_axes = tuple(other_axes[-2:])
    if path is not None:
        point = path.cells[0].tolist()
    elif isinstance(distance, np.ndarray):
        point = _locate_maximum(distance == 0)
    elif isinstance(labels, np.ndarray):
        point = _locate_maximum(np.count_nonzero(labels, axis=displayed_axes, keepdims=True))
    else:
        point = [size // 2 for size in shape]
    if index is not None:
        point[axis] = index
    return tuple(slice(None) if other in displayed_axes else point[other] for other in range(ndim))


def _locate_maximum(values: Array) -> list[int]:
    return list(map(int, np.unravel_index(np.argmax(values), values.shape)))


def _find_crop_window(
    unknown_mask: Array, labels: CellArray | None, distance: CellArray | None, path: Path | None
) -> Window:
    """Return the bounding box of the known cells and the results, expanded by `CROP_MARGIN`."""
    content_mask = ~unknown_mask
    if labels is not None:
        content_mask |= np.asarray(labels) > 0
    if distance is not None:
        content_mask |= _mark_unreached(np.asarray(distance)) >= 0
    if path is not None:
        content_mask[tuple(path.cells.T)] = True
    rows, columns = np.flatnonzero(content_mask.any(axis=1)), np.flatnonzero(content_mask.any(axis=0))
    if not len(rows):
        return slice(None), slice(None)
    return tuple(slice(max(indices[0] - CROP_MARGIN, 0), indices[-1] + 1 + CROP_MARGIN) for indices in (rows, columns))


def _describe_slice(window: Window) -> str:
    return ", ".join(
        f"slice {index} of axis {axis}" for axis, index in enumerate(window) if not isinstance(index, slice)
    )


def _extract_slice(layer: CellArray, window: Window, fill_value: int | None = None) -> Array:
    """Load `window` as a 2D array, with `fill_value`, or else its minimum, in place of masked cells."""
    image = to_array(layer[window])
    if is_masked(image) and fill_value is not None:
        image = np.where(np.ma.getmaskarray(image), np.int8(fill_value), np.asarray(image))
    elif is_masked(image):
        image = np.ma.filled(image, image.min() if np.ma.count(image) else 0)
    return np.asarray(np.atleast_2d(image))


def _project_points(points: Array, window: Window) -> Array:
    """Return `points` as (row, column) relative to the origin of `window`. A 1D grid is row 0."""
    origin_by_axis = {axis: index.start or 0 for axis, index in enumerate(window) if isinstance(index, slice)}
    projected = points[:, list(origin_by_axis)] - list(origin_by_axis.values())
    return np.pad(projected, ((0, 0), (2 - len(origin_by_axis), 0)))


def _find_wrapping_moves(path: Path) -> list[int]:
    return np.flatnonzero((path._compute_offsets() != np.diff(path.cells, axis=0)).any(axis=1)).tolist()


def _mark_unreached(distance: Array) -> Array:
    """Replace infinite and NaN distances with -1."""
    return np.where(np.isfinite(distance), distance, np.int8(-1))  # a typed -1 promotes unsigned distances


def _stretch_contrast(image: Array) -> tuple[Array, bool]:
    """Rescale `image` to the range 0 to 1, with NaN as 0. Also return whether it has at most two values."""
    if image.dtype.kind == "b":
        image = to_bool_mask(image)
    sample = image.ravel()[:: image.size // MAX_PERCENTILE_SAMPLE_SIZE + 1].astype(float)
    sample = sample[np.isfinite(sample)]
    is_binary = len(np.unique(sample)) <= 2
    low, high = _choose_display_range(sample, is_binary=is_binary)
    rescaled = (image.astype(np.float32) - np.float32(low)) / np.float32(high - low)
    return np.fmax(np.minimum(rescaled, 1), 0), is_binary


def _choose_display_range(sample: Array, *, is_binary: bool) -> tuple[float, float]:
    """Return the values to display as black and white. A constant image is white if it is positive."""
    if not len(sample):
        return 0, 1
    keeps_outliers = is_binary or len(sample) < MIN_PERCENTILE_SAMPLE_SIZE
    low, high = np.percentile(sample, (0, 100) if keeps_outliers else CONTRAST_PERCENTILES)
    if low < high:
        return low, high
    if high > 0:
        return min(low - 1, 0), high
    return low, low + 1


def _reduce_blocks(image: Array, block_size: int, reduction: np.ufunc) -> Array:
    """Downsample `image` by applying `reduction` to each square block. Blocks at the far edges may be partial."""
    if block_size == 1:
        return image
    for axis in (0, 1):
        lines = image.swapaxes(0, axis)
        reduced = lines[::block_size].copy()
        for offset in range(1, min(block_size, len(lines))):
            operand = lines[offset::block_size]
            accumulator = reduced[: len(operand)]
            reduction(accumulator, operand, out=accumulator)
        image = reduced.swapaxes(0, axis)
    return image


def _compute_block_means(image: Array, block_size: int) -> Array:
    if block_size == 1:
        return image
    block_heights, block_widths = (np.diff([*range(0, size, block_size), size]) for size in image.shape)
    return np.asarray(_reduce_blocks(image, block_size, np.add) / np.outer(block_heights, block_widths))
