"""Render a view as text. ANSI colours are redundant: the output is readable without them."""

import numpy as np

from gridwave.core.arrays import Array
from gridwave.rendering import colours
from gridwave.rendering.view import View

LABEL_CHARACTERS = "123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
WALL_LUMINANCE_THRESHOLD = 0.5
NO_COLOUR = -1
# Indices in the 256-colour palette, which more terminals support than 24-bit colour.
ANSI_CUBE_OFFSET = 16
ANSI_BLACK = 16
ANSI_WHITE = 231


def render_terminal(view: View, columns: int) -> str:
    """Render labels, or walls and distances with the path in brackets, for a terminal of `columns` characters."""
    path_mask = np.zeros(view.luminance.shape, bool)
    if view.path_cells is not None:
        path_mask[tuple(view.path_cells.T // view.block_size)] = True
    rows = _format_cells(view, path_mask)
    cell_width = max(len(text) for row in rows for text in row)
    if view.block_size > 1 or (cell_width + 1) * len(rows[0]) > columns:
        rows = _format_cells_as_characters(view, path_mask)
        separator = ""
    else:
        rows = [[text.rjust(cell_width) for text in row] for row in rows]
        separator = " " if view.path_cells is None else ""
    lines = [
        separator.join(map(_apply_ansi_colour, row, row_colours)).rstrip()
        for row, row_colours in zip(rows, _compute_cell_colours(view, path_mask).tolist(), strict=True)
    ]
    if view.slice_name:
        lines.append(f"({view.slice_name})")
    if view.block_size > 1:
        lines.append(f"(each character is {view.block_size}×{view.block_size} cells)")
    return "\n".join(lines)


def _compute_cell_colours(view: View, path_mask: Array) -> Array:
    """Return each cell's RGB background, or `NO_COLOUR` in each channel."""
    cell_colours = np.full((*view.luminance.shape, 3), NO_COLOUR)
    if view.labels is not None:
        is_labelled = view.labels > 0
        cell_colours[is_labelled] = colours.get_label_colours(view.labels[is_labelled])
    elif view.distance is not None:
        is_reached = view.distance >= 0
        cell_colours[is_reached] = colours.get_distance_colours(view.distance[is_reached], view.max_colour_distance)
        cell_colours[path_mask] = colours.PATH
    return cell_colours


def _format_cells(view: View, path_mask: Array) -> list[list[str]]:
    """Return each cell's label or distance in full."""
    if view.labels is not None:
        return [[str(int(label)) if label > 0 else "." for label in row] for row in view.labels.tolist()]
    assert view.distance is not None
    is_reached = view.distance >= 0
    texts = np.where(view.luminance < WALL_LUMINANCE_THRESHOLD, "#", ".").astype(object)
    texts[is_reached] = list(map(colours.format_cell_value, view.distance[is_reached].tolist()))
    if view.path_cells is not None:
        texts = np.where(path_mask, "[" + texts + "]", " " + texts + " ")
    rows: list[list[str]] = texts.tolist()
    return rows


def _format_cells_as_characters(view: View, path_mask: Array) -> list[list[str]]:
    """Return one character per cell: a label, a wall, the path, or the distance in tenths of the maximum."""
    if view.labels is not None:
        indices = (view.labels.astype(np.int64) - 1) % len(LABEL_CHARACTERS)
        characters = np.where(view.labels > 0, np.array(list(LABEL_CHARACTERS))[indices], ".")
    else:
        assert view.distance is not None
        characters = np.full(view.luminance.shape, " ")
        if view.path_cells is None:
            tenths = np.clip(view.distance * 10 / (view.distance.max() or 1), 0, 9).astype(int).astype("U1")
            characters = np.where(view.distance >= 0, tenths, characters)
        characters[view.luminance < WALL_LUMINANCE_THRESHOLD] = "#"
    if view.path_cells is not None:
        characters[path_mask] = "o"
        characters[tuple(view.path_cells[0] // view.block_size)] = "S"
        characters[tuple(view.path_cells[-1] // view.block_size)] = "G"
    rows: list[list[str]] = characters.tolist()
    return rows


def _apply_ansi_colour(text: str, background: list[int]) -> str:
    """Wrap `text` in the escape codes for the colour of the 6×6×6 cube that is nearest to `background`."""
    if background[0] == NO_COLOUR:
        return text
    red, green, blue = (max(0, round((channel - 55) / 40)) for channel in background)
    background_code = ANSI_CUBE_OFFSET + 36 * red + 6 * green + blue
    text_code = ANSI_BLACK if colours.choose_text_colour(background) == colours.FOREGROUND else ANSI_WHITE
    return f"\x1b[38;5;{text_code};48;5;{background_code}m{text}\x1b[0m"
