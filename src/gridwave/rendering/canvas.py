"""Render a view as an image: cells, values, path, flow arrows, scale bar, colour bar and caption."""

import math
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw

from gridwave.core.arrays import Array
from gridwave.rendering import colours
from gridwave.rendering.fonts import load_font, to_renderable_text
from gridwave.rendering.label_overlay import LabelOverlay, find_inner_boundaries
from gridwave.rendering.scale_bar import ScaleBar, list_round_numbers
from gridwave.rendering.view import View

# Sizes in pixels. A small grid is upscaled toward the target size, which is larger if it has label boundaries.
TARGET_SIZE = 840
TARGET_SIZE_WITH_BOUNDARIES = 1100
MIN_IMAGE_WIDTH = 360
MAX_CELL_SIZE = 64
MIN_CELL_SIZE_FOR_GRID_LINES = 28
MIN_CELL_SIZE_FOR_TEXT = 16
MIN_DIGIT_WIDTH = 6
MIN_ARROW_SPACING = 18
MIN_FONT_SIZE = 14
MIN_CAPTION_FONT_SIZE = 7
MIN_PATH_WIDTH = 2

# The longer side of the grid, divided by these, gives the font size and the path's line width.
FONT_SIZE_DIVISOR = 52
PATH_WIDTH_DIVISOR = 400
MAX_POINTS_FOR_ROUND_JOINS = 2000
MAX_SOURCE_MARKER_COUNT = 100  # more sources are lines or areas, whose boundary cells are coloured instead
# A polyline in the complex plane, for an arrow that points along the real axis.
ARROW_VERTICES = (-1, 1, 0.3 + 0.45j, 1, 0.3 - 0.45j)

# The grey levels of black and white cells. Reduced contrast makes the results stand out.
FULL_GREY_RANGE = (0, 255)
BINARY_GREY_RANGE = (40, 250)
FADED_GREY_RANGE = (130, 255)


class Canvas:
    """The pixel layout of a view. `unit` is the suffix of the colour bar's tick labels."""

    def __init__(self, view: View, caption: str, unit: str = "", scale_bar: ScaleBar | None = None) -> None:
        self.view = view
        self._scale_bar = scale_bar
        self._caption = to_renderable_text("; ".join(filter(None, (caption, view.slice_name))))
        self._unit = to_renderable_text(unit)
        row_count, column_count = view.luminance.shape
        target_size = TARGET_SIZE if view.labels is None or view.is_binary else TARGET_SIZE_WITH_BOUNDARIES
        self._cell_size = max(1, min(MAX_CELL_SIZE, target_size // max(row_count, column_count)))
        self._width = column_count * self._cell_size
        self._height = row_count * self._cell_size
        self._font_size = max(MIN_FONT_SIZE, max(self._width, self._height) // FONT_SIZE_DIVISOR)
        self._left = max(self._font_size, (MIN_IMAGE_WIDTH - self._width) // 2)
        self._top = self._font_size
        self._max_distance = 0.0 if view.distance is None else view.max_colour_distance
        self._source_cells = np.empty((0, 2), int) if view.source_mask is None else np.argwhere(view.source_mask)
        self._base_colours = self._compute_base_colours()
        self._overlay: LabelOverlay | None = None
        if view.labels is not None:
            self._overlay = LabelOverlay(
                view.labels, cell_size=self._cell_size, font_size=self._font_size, is_filled=view.is_binary
            )

    def render(
        self, *, visited_mask: Array | None = None, frontier_mask: Array | None = None, path_fraction: float = 1
    ) -> Image.Image:
        """Render the image. An animation frame has results only in `visited_mask`, and highlights `frontier_mask`."""
        view = self.view
        cell_colours = self._compute_cell_colours(visited_mask)
        if frontier_mask is not None:
            cell_colours[frontier_mask] = colours.FRONTIER
        if view.source_mask is not None and len(self._source_cells) > MAX_SOURCE_MARKER_COUNT:
            cell_colours[find_inner_boundaries(view.source_mask, 1, ignores_background=False)] = colours.START
        grid_image = Image.fromarray(cell_colours).resize((self._width, self._height), Image.Resampling.NEAREST)
        if self._overlay is not None:
            grid_image = self._overlay.draw_boundaries(grid_image, visited_mask)

        footer_height = self._font_size * (3 if view.distance is None else 6)
        if self._scale_bar is not None:
            footer_height += 2 * self._font_size
        image_size = self._width + 2 * self._left, self._top + self._height + footer_height
        image = Image.new("RGB", image_size, colours.BACKGROUND)
        image.paste(grid_image, (self._left, self._top))
        draw = ImageDraw.Draw(image)
        self._draw_grid_lines(draw)
        if view.path_cells is not None:
            self._draw_path(draw, view.path_cells, path_fraction, cell_colours)
        if len(self._source_cells) <= MAX_SOURCE_MARKER_COUNT:
            self._draw_source_markers(draw, cell_colours)
        if view.flow is not None:
            self._draw_arrows(draw, view.flow, cell_colours)
        elif not self._try_draw_cell_values(draw, visited_mask, cell_colours) and self._overlay is not None:
            self._overlay.draw_label_numbers(draw, (self._left, self._top), visited_mask, cell_colours)

        footer_top = self._top + self._height + self._font_size
        if self._scale_bar is not None:
            self._draw_scale_bar(draw, self._scale_bar, footer_top)
            footer_top += 2 * self._font_size
        if view.distance is not None:
            self._draw_colour_bar(image, draw, footer_top)
            footer_top += 3 * self._font_size
        self._draw_caption(draw, footer_top, image.width)
        return image

    def _compute_base_colours(self) -> Array:
        """Return the grid's luminance as RGB, one pixel per cell."""
        view = self.view
        if not view.is_binary:
            black, white = FULL_GREY_RANGE
        elif view.path_cells is not None and self._cell_size == 1:
            black, white = FADED_GREY_RANGE
        else:
            black, white = BINARY_GREY_RANGE
        grey_levels = np.rint(black + view.luminance * (white - black)).astype(np.uint8)
        return np.repeat(grey_levels[..., None], 3, axis=2)

    def _compute_cell_colours(self, visited_mask: Array | None) -> Array:
        """Return the base colours with the distances and labels applied."""
        view = self.view
        cell_colours = self._base_colours.copy()
        packed_colours = _pack_rgb(cell_colours)
        if view.distance is not None:
            mask = _restrict_mask(view.distance >= 0, visited_mask)
            packed_colours[mask] = _pack_rgb(colours.get_distance_colours(view.distance[mask], self._max_distance))
        if view.labels is not None:
            mask = _restrict_mask(view.labels > 0, visited_mask)
            label_colours = colours.get_label_colours(view.labels[mask])
            if not view.is_binary:  # blend at 25% opacity
                label_colours = ((label_colours + cell_colours[mask] * np.uint16(3)) // 4).astype(np.uint8)
            elif visited_mask is not None:
                cell_colours[view.labels > 0] = colours.UNVISITED
            packed_colours[mask] = _pack_rgb(label_colours)
        return cell_colours

    def _get_cell_values(self, visited_mask: Array | None) -> Array:
        """Return each cell's distance, label or index on the path, or -1 if it has none."""
        view = self.view
        if view.distance is not None:
            return np.where(_restrict_mask(view.distance >= 0, visited_mask), view.distance, -1)
        if view.labels is not None and view.labels.dtype.kind != "b":
            return np.where(_restrict_mask(view.labels > 0, visited_mask), view.labels.astype(np.int64), -1)
        path_indices = np.full(view.luminance.shape, -1)
        if view.path_cells is not None and not view.slice_name:
            path_indices[tuple(view.path_cells.T // view.block_size)] = np.arange(len(view.path_cells))
        return path_indices

    def _to_pixel_coordinates(self, point: Array) -> tuple[float, float]:
        """Return the (x, y) of the centre of the cell at (row, column) `point`."""
        x, y = self._to_pixel_arrays(point)
        return float(x), float(y)

    def _to_pixel_arrays(self, points: Array) -> tuple[Array, Array]:
        """Return the x and the y coordinates of the centres of the cells at `points`."""
        rows, columns = (points.T + 0.5) * self._cell_size / self.view.block_size
        return self._left + columns - 0.5, self._top + rows - 0.5

    def _can_fit_digits(self, digit_count: int) -> bool:
        return self._cell_size >= max(MIN_CELL_SIZE_FOR_TEXT, MIN_DIGIT_WIDTH * digit_count + 2)

    def _draw_grid_lines(self, draw: ImageDraw.ImageDraw) -> None:
        left, top = self._left, self._top
        right, bottom = left + self._width, top + self._height
        if self._cell_size >= MIN_CELL_SIZE_FOR_GRID_LINES:
            for x in range(left, right, self._cell_size):
                draw.line((x, top, x, bottom), colours.GRID_LINE)
            for y in range(top, bottom, self._cell_size):
                draw.line((left, y, right, y), colours.GRID_LINE)
        draw.rectangle((left - 1, top - 1, right, bottom), outline=colours.GRID_LINE)

    def _draw_path(self, draw: ImageDraw.ImageDraw, path_cells: Array, fraction: float, cell_colours: Array) -> None:
        """Draw the first `fraction` of the path, and record the colours of its markers in `cell_colours`."""
        line_width = max(MIN_PATH_WIDTH, max(self._width, self._height) // PATH_WIDTH_DIVISOR, self._cell_size // 4)
        drawn_cells = path_cells[: round(len(path_cells) * fraction)]
        # The line is interrupted at each move that crosses a periodic boundary.
        split_indices = [index + 1 for index in self.view.wrapping_moves]
        for start, stop in pairwise([0, *split_indices, len(drawn_cells)]):
            points = list(zip(*self._to_pixel_arrays(drawn_cells[start:stop]), strict=True))
            if len(points) > 1:
                joint = "curve" if len(points) < MAX_POINTS_FOR_ROUND_JOINS else None
                draw.line(points, colours.PATH, line_width, joint)

        markers = [(path_cells[0], colours.START), (path_cells[-1], colours.GOAL)]
        if self._can_fit_digits(len(str(len(path_cells)))) and not self.view.slice_name:
            markers = [(cell, colours.PATH) for cell in drawn_cells[1:-1]] + markers
            radius, outline = self._cell_size * 0.42, None
        else:
            radius, outline = max(2.5 * line_width, self._font_size * 0.6), colours.BACKGROUND
        for cell, colour in markers:
            x, y = self._to_pixel_coordinates(cell)
            draw.ellipse((x - radius, y - radius, x + radius, y + radius), colour, outline, max(1, line_width // 2))
            cell_colours[tuple(cell // self.view.block_size)] = colour

    def _draw_source_markers(self, draw: ImageDraw.ImageDraw, cell_colours: Array) -> None:
        """Draw a disc on each source, and record its colour in `cell_colours`."""
        radius = max(self._cell_size * 0.42, self._font_size * 0.45)
        for cell in self._source_cells:
            centre = self._to_pixel_coordinates((cell + 0.5) * self.view.block_size - 0.5)
            draw.circle(centre, radius, colours.START, colours.BACKGROUND)
            cell_colours[*cell] = colours.START

    def _draw_arrows(self, draw: ImageDraw.ImageDraw, flow: Array, cell_colours: Array) -> None:
        """Draw the flow field, subsampled so that arrows are at least `MIN_ARROW_SPACING` apart."""
        stride = math.ceil(MIN_ARROW_SPACING / self._cell_size)
        line_width = 1 + self._cell_size // 24
        for cell in np.argwhere(flow[::stride, ::stride].any(axis=-1)) * stride:
            centre = complex(*self._to_pixel_coordinates(cell * self.view.block_size))
            row_offset, column_offset = flow[*cell]
            direction = complex(column_offset, row_offset)
            # Complex multiplication rotates and scales the vertices.
            transform = direction / abs(direction) * 0.35 * stride * self._cell_size
            vertices = [centre + transform * vertex for vertex in ARROW_VERTICES]
            colour = colours.choose_text_colour(cell_colours[*cell])
            draw.line([(vertex.real, vertex.imag) for vertex in vertices], colour, line_width)

    def _try_draw_cell_values(self, draw: ImageDraw.ImageDraw, visited_mask: Array | None, cell_colours: Array) -> bool:
        """Draw each cell's value if all of them fit, and return whether they do."""
        if not self._can_fit_digits(1):
            return False
        values = self._get_cell_values(visited_mask)
        cells = np.argwhere(values >= 0)
        texts = [colours.format_cell_value(value) for value in values[values >= 0]]
        digit_count = max(map(len, texts), default=1)
        if not self._can_fit_digits(digit_count):
            return False
        font = load_font(int(min(self._cell_size * 0.5, self._cell_size * 1.35 / digit_count) + 0.5))
        for cell, text in zip(cells, texts, strict=True):
            colour = colours.choose_text_colour(cell_colours[*cell])
            draw.text(self._to_pixel_coordinates(cell), text, colour, font, anchor="mm")
        return True

    def _draw_scale_bar(self, draw: ImageDraw.ImageDraw, scale_bar: ScaleBar, top: int) -> None:
        em = self._font_size
        right = em + max(1, round(scale_bar.cell_count * self._cell_size)) - 1
        draw.rectangle((em, top + 0.3 * em, right, top + 0.7 * em), colours.FOREGROUND)
        text = to_renderable_text(scale_bar.text)
        draw.text((right + 0.6 * em, top + 0.5 * em), text, colours.FOREGROUND, load_font(em), anchor="lm")

    def _draw_colour_bar(self, image: Image.Image, draw: ImageDraw.ImageDraw, top: int) -> None:
        """Draw the colour scale. If outliers exceed it, it ends in an arrowhead that is labelled with their maximum."""
        assert self.view.distance is not None
        em = self._font_size
        font = load_font(em)
        bar_width = image.width - 2 * em
        if (maximum := float(self.view.distance.max())) > self._max_distance:
            maximum_text = to_renderable_text(f"max {colours.format_cell_value(maximum)}") + self._unit
            bar_width -= round(draw.textlength(maximum_text, font) + 1.5 * em)
            right = em + bar_width
            arrowhead = [(right, top), (right + em, top + (em - 1) / 2), (right, top + em - 1)]
            draw.polygon(arrowhead, tuple(colours.DISTANCE_COLORMAP[-1].tolist()))
            draw.text((right + 1.5 * em, top + em / 2), maximum_text, colours.FOREGROUND, font, anchor="lm")
        bar = Image.fromarray(colours.DISTANCE_COLORMAP[None]).resize((bar_width, em), Image.Resampling.BILINEAR)
        image.paste(bar, (em, top))
        for tick in _choose_ticks(self._max_distance, max_interval_count=max(2, bar_width // (6 * em))):
            x = em + (bar_width - 1) * tick / (self._max_distance or 1)
            draw.line((x, top + em, x, top + 1.3 * em), colours.FOREGROUND)
            text = f"{tick:.10g}{self._unit}"
            half_width = draw.textlength(text, font) / 2
            text_x = min(max(x, half_width + 2), image.width - half_width - 2)
            draw.text((text_x, top + 1.4 * em), text, colours.FOREGROUND, font, anchor="ma")

    def _draw_caption(self, draw: ImageDraw.ImageDraw, top: int, image_width: int) -> None:
        """Draw the legend of the path's endpoints or the sources, then the caption, scaled down to fit."""
        em = self._font_size
        font = load_font(em)
        x = float(em)
        legend = {}
        if self.view.path_cells is not None:
            legend = {"start": colours.START, "end": colours.GOAL}
        elif len(self._source_cells):
            legend = {"source" if self.view.flow is None else "goal": colours.START}
        for name, colour in legend.items():
            draw.ellipse((x, top + 0.15 * em, x + 0.9 * em, top + 1.05 * em), colour)
            draw.text((x + 1.2 * em, top), name, colours.FOREGROUND, font)
            x += draw.textlength(name, font) + 2.2 * em
        scale = min(1, (image_width - x - em / 2) / max(1, draw.textlength(self._caption, font)))
        draw.text((x, top), self._caption, colours.FOREGROUND, load_font(max(MIN_CAPTION_FONT_SIZE, int(em * scale))))


def _pack_rgb(pixels: Array) -> Array:
    """Return a view with one 3-byte element per pixel, for which boolean indexing is much faster."""
    return pixels.view("V3")[..., 0]


def _restrict_mask(mask: Array, visited_mask: Array | None) -> Array:
    return mask if visited_mask is None else mask & visited_mask


def _choose_ticks(max_value: float, *, max_interval_count: int) -> list[float]:
    """Return ticks from 0 to `max_value`, at an interval of 1, 2 or 5 times a power of ten."""
    if max_value <= 0:
        return [0]
    candidates = list_round_numbers(max_value / max_interval_count)
    interval = next(candidate for candidate in candidates if max_value / candidate <= max_interval_count)
    return [interval * index for index in range(int(max_value / interval) + 1)]
