"""Animate a breadth-first search or a flood fill as a GIF."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from gridwave.core.arrays import Array
from gridwave.core.neighbours import Connectivity
from gridwave.paths import compute_distance_field, create_planner
from gridwave.rendering.canvas import Canvas

MAX_SEARCH_FRAME_COUNT = 80
MAX_PATH_FRAME_COUNT = 12
# With more regions than this, each appears at once instead of by a flood fill.
MAX_FLOOD_FILL_REGION_COUNT = 200
PALETTE_SIZE = 255
TARGET_DURATION_MS = 6000
MIN_FRAME_DURATION_MS = 60
MAX_FRAME_DURATION_MS = 350
LAST_FRAME_DURATION_MS = 2500


def save_gif(canvas: Canvas, connectivity: Connectivity, output_path: str) -> None:
    """Write the animation of the canvas's distance field or, if it has none, of its labels."""
    frames = list(_render_frames(canvas, connectivity))
    # A shared palette prevents flicker, and lets each frame store only the pixels that changed.
    sample_frames = [np.asarray(frames[index]) for index in (len(frames) // 3, 0, -1)]
    palette = Image.fromarray(np.concatenate(sample_frames)).quantize(PALETTE_SIZE, Image.Quantize.FASTOCTREE)
    first_frame, *other_frames = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    frame_duration = int(np.clip(TARGET_DURATION_MS / len(frames), MIN_FRAME_DURATION_MS, MAX_FRAME_DURATION_MS))
    durations = [frame_duration] * len(other_frames) + [LAST_FRAME_DURATION_MS]
    first_frame.save(output_path, "GIF", save_all=True, append_images=other_frames, duration=durations, loop=0)


def _render_frames(canvas: Canvas, connectivity: Connectivity) -> Iterator[Image.Image]:
    """Yield the empty grid, then the steps of the search, then the growing path."""
    view = canvas.view
    if view.distance is not None:
        visit_times = view.distance
    else:
        assert view.labels is not None
        visit_times = _compute_flood_fill_times(view.labels, connectivity)
    frame_times = np.unique(visit_times[visit_times >= 0])
    if len(frame_times) > MAX_SEARCH_FRAME_COUNT:
        frame_times = np.linspace(0, frame_times[-1], MAX_SEARCH_FRAME_COUNT)

    yield canvas.render(visited_mask=np.zeros(visit_times.shape, bool), path_fraction=0)
    previous_time = -0.5  # after the -1 of unreached cells, and before the sources
    for time in frame_times:
        visited_mask = visit_times <= time
        frontier_mask = None if view.distance is None else visited_mask & (visit_times > previous_time)
        yield canvas.render(visited_mask=visited_mask, frontier_mask=frontier_mask, path_fraction=0)
        previous_time = time
    path_frame_count = 1 if view.path_cells is None else min(MAX_PATH_FRAME_COUNT, len(view.path_cells))
    for frame_number in range(1, path_frame_count + 1):
        yield canvas.render(path_fraction=frame_number / path_frame_count)


def _compute_flood_fill_times(labels: Array, connectivity: Connectivity) -> Array:
    """Return the step at which each cell is filled, or -1. Regions are filled in order, each from its first cell."""
    distinct_labels = np.unique(labels[labels > 0])
    if len(distinct_labels) > MAX_FLOOD_FILL_REGION_COUNT:
        return np.where(labels > 0, np.searchsorted(distinct_labels, labels), -1)
    fill_times = np.full(labels.shape, -1)
    for label in distinct_labels:
        mask = labels == label
        planner = create_planner(mask, connectivity=connectivity, corners="squeeze", metric="steps")
        depths = compute_distance_field(planner, np.flatnonzero(mask)[:1], dtype=np.int32)[mask]
        # Parts that are connected only through another slice or a periodic boundary are filled last.
        fill_times[mask] = fill_times.max() + 1 + np.where(depths < 0, depths.max() + 1, depths)
    return fill_times
