"""Draw the boundaries and the numbers of labelled regions."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from gridwave.core.arrays import Array
from gridwave.regions import LabelingMode, compute_clearance, label_components, make_labeling_options
from gridwave.rendering import colours
from gridwave.rendering.fonts import load_font

# Sizes in pixels.
MIN_FONT_SIZE = 9
MIN_ANCHOR_RADIUS = 3
MIN_CELL_SIZE_FOR_FILLED_BOUNDARIES = 4  # in smaller cells, boundaries would hide the fill colours
# The size of a digit, relative to the font size.
DIGIT_WIDTH = 0.58
DIGIT_HEIGHT = 0.7
# The diagonal of a number is at most this multiple of the radius of its region's largest inscribed circle.
MAX_DIAGONAL_TO_RADIUS_RATIO = 2.2


class _Anchor(NamedTuple):
    """The largest inscribed circle of a connected component, in pixels."""

    label: int
    row: int
    column: int
    radius: float


class LabelOverlay:
    """A label image at pixel resolution. `is_filled` means that regions are opaque, not only outlined."""

    def __init__(self, labels: Array, *, cell_size: int, font_size: int, is_filled: bool) -> None:
        self._cell_size = cell_size
        self._font_size = font_size
        self._is_filled = is_filled
        self._labels = labels.repeat(cell_size, axis=0).repeat(cell_size, axis=1)
        line_width = 1 if is_filled else max(1, min(cell_size // 2, 2), font_size // 32)
        self._boundary_mask = find_inner_boundaries(self._labels, line_width, ignores_background=is_filled)

    def draw_boundaries(self, image: Image.Image, visited_mask: Array | None) -> Image.Image:
        """Return `image` with the boundaries in the cells of `visited_mask`, or in all cells."""
        if self._is_filled and self._cell_size < MIN_CELL_SIZE_FOR_FILLED_BOUNDARIES:
            return image
        rows, columns = np.nonzero(self._boundary_mask)
        if visited_mask is not None:
            is_visited = visited_mask[rows // self._cell_size, columns // self._cell_size]
            rows, columns = rows[is_visited], columns[is_visited]
        pixels = np.array(image)
        if self._is_filled:
            pixels[rows, columns] = colours.FOREGROUND
        else:
            pixels[rows, columns] = colours.get_label_colours(self._labels[rows, columns])
        return Image.fromarray(pixels)

    def draw_label_numbers(
        self, draw: ImageDraw.ImageDraw, origin: tuple[int, int], visited_mask: Array | None, cell_colours: Array
    ) -> None:
        """Draw each component's label if it fits. `origin` is the (x, y) of the grid in the image."""
        left, top = origin
        min_font_size = max(MIN_FONT_SIZE, self._font_size // 3)
        for anchor in self._anchors:
            cell = anchor.row // self._cell_size, anchor.column // self._cell_size
            text = colours.format_cell_value(anchor.label)
            relative_diagonal = np.hypot(DIGIT_WIDTH * len(text), DIGIT_HEIGHT)
            font_size = min(self._font_size, int(MAX_DIAGONAL_TO_RADIUS_RATIO * anchor.radius / relative_diagonal))
            if font_size < min_font_size or (visited_mask is not None and not visited_mask[cell]):
                continue
            background = tuple(cell_colours[cell].tolist())
            draw.text(
                (left + anchor.column + 0.5, top + anchor.row + 0.5),
                text,
                colours.choose_text_colour(background),
                load_font(font_size),
                anchor="mm",
                stroke_width=1,
                stroke_fill=background,
            )

    @cached_property
    def _anchors(self) -> list[_Anchor]:
        """The maximum of the Euclidean distance transform in each connected component."""
        if self._labels.dtype.kind == "b":
            return []
        interior_mask = np.pad((self._labels > 0) & ~self._boundary_mask, 1)
        distances = compute_clearance(interior_mask, make_labeling_options(2), dtype=np.float32)[1:-1, 1:-1]
        stride = max(1, self._font_size // 14)  # large images are subsampled
        rows, columns = np.multiply(np.nonzero(distances[::stride, ::stride] >= MIN_ANCHOR_RADIUS), stride)
        cell_labels = self._labels[:: self._cell_size, :: self._cell_size]
        component_image = label_components(cell_labels, make_labeling_options(2, mode=LabelingMode.BY_VALUE))[0]
        components = component_image[rows // self._cell_size, columns // self._cell_size]
        by_descending_radius = np.argsort(-distances[rows, columns], kind="stable")
        _, first_indices = np.unique(components[by_descending_radius], return_index=True)
        maxima = by_descending_radius[first_indices]
        rows, columns = rows[maxima], columns[maxima]
        labels, radii = self._labels[rows, columns], distances[rows, columns]
        return list(map(_Anchor, labels.tolist(), rows.tolist(), columns.tolist(), radii.tolist()))


def find_inner_boundaries(labels: Array, width: int, *, ignores_background: bool) -> Array:
    """Return the mask of the labelled pixels that have another label `width` pixels away along a row or column."""
    boundary_mask = np.zeros(labels.shape, bool)
    for label_view, boundary_view in ((labels, boundary_mask), (labels.T, boundary_mask.T)):
        differs = label_view[width:] != label_view[:-width]
        if ignores_background:
            differs &= (label_view[width:] > 0) & (label_view[:-width] > 0)
        boundary_view[width:] |= differs
        boundary_view[:-width] |= differs
    return np.asarray(boundary_mask & (labels > 0))
