"""Conversion of labels and weights to the kernels' input, and merging of the pairs that the tiles return."""

from dataclasses import dataclass

import numpy as np

from gridwave.core.arrays import Array, get_type_code
from gridwave.regions.cells import compute_foreground_mask
from gridwave.regions.labeling.layout import prepare_kernel_input
from gridwave.regions.labeling.options import Background, LabelingMode, make_labeling_options


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelTile:
    """A tile of a label image in the form that the kernels read.

    Attributes:
        cells: The cells in a native dtype. Missing cells are NaN or `background`.
        axis_order: The transposition that makes `cells` row-major.
        background: The bytes of the background value, or none if every value is foreground.
        label_dtype: The dtype of the label image, in native byte order.
    """

    cells: Array
    axis_order: tuple[int, ...]
    background: bytes
    label_dtype: np.dtype

    @property
    def type_code(self) -> int:
        return get_type_code(self.cells.dtype)

    def decode_keys(self, keys: Array) -> tuple[Array, Array]:
        """Return the labels that have the bit patterns `keys`, and whether each is foreground."""
        values = keys.astype(f"u{self.cells.itemsize}").view(self.cells.dtype)
        background = np.frombuffer(self.background, values.dtype).item() if self.background else None
        if values.dtype.kind == "f":
            values += 0.0  # replaces -0.0 with 0.0
        return values.astype(self.label_dtype), compute_foreground_mask(values, background)


def prepare_label_tile(labels: Array, background: Background) -> LabelTile:
    options = make_labeling_options(labels.ndim, mode=LabelingMode.LABELLED, background=background)
    cells, layout = prepare_kernel_input(labels, options)
    return LabelTile(
        cells=cells,
        axis_order=layout.singleton_axes + layout.axes,
        background=layout.background,
        label_dtype=labels.dtype.newbyteorder("="),
    )


def flatten_weights(weights: Array, axis_order: tuple[int, ...]) -> tuple[Array, list[int]]:
    """Return the transposed `weights` as a flat array, and its strides in items, which are 0 on broadcast axes."""
    weights = np.ascontiguousarray(weights.transpose(axis_order))
    per_axis = zip(weights.shape, weights.strides, strict=True)
    return weights.ravel(), [stride // weights.itemsize if length > 1 else 0 for length, stride in per_axis]


def merge_pairs(ranks_a: Array, ranks_b: Array, totals: Array) -> tuple[Array, Array, Array]:
    """Return the distinct pairs of ranks in lexicographic order, and the sums of their rows of `totals`."""
    codes = ranks_a * (ranks_b.max(initial=0) + 1) + ranks_b
    order = codes.argsort()
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    first_rows = order[starts]
    return ranks_a[first_rows], ranks_b[first_rows], np.add.reduceat(totals.take(order, axis=0), starts)
