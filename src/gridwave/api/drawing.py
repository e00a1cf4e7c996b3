"""Rendering results as images, animations and terminal text."""

from dataclasses import KW_ONLY, dataclass
from typing import cast

import numpy as np
lazy from numpy.typing import ArrayLike
lazy from PIL.Image import Image

from gridwave.api.conversion import convert_input, match_layer_shape
from gridwave.api.grid import Grid
from gridwave.core.alignment import align_raster
from gridwave.core.arrays import Array, CellArray
from gridwave.core.errors import GridError
from gridwave.core.missing import fill_masked, map_elementwise
from gridwave.core.neighbours import Connectivity
from gridwave.core.path import Path
from gridwave.core.raster import Raster
from gridwave.rendering import MAX_IMAGE_SIZE, format_path_caption, format_regions_caption, get_display_values
from gridwave.rendering.view import View, rasterize_path, validate_layer
from gridwave.selection.axis_mapping import AxisMapping
lazy from gridwave.api.regions.labeling import count
lazy from gridwave.io.output.atomic_write import replace_atomically, validate_output_path
lazy from gridwave.io.reading import FilePath
lazy from gridwave.io.registry import get_suffix
lazy from gridwave.rendering.animation import save_gif
lazy from gridwave.rendering.canvas import Canvas
lazy from gridwave.rendering.scale_bar import create_scale_bar
lazy from gridwave.rendering.terminal import render_terminal

# Aliases are evaluated lazily, unlike the annotations of a dataclass, so they import nothing.
type Layer = Grid | ArrayLike
type Points = Path | ArrayLike

IMAGE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".gif": "GIF"}
MAX_ANIMATION_SIZE = (840, 840)
MAX_TEXT_ROWS = 2000
DEFAULT_TEXT_COLUMNS = 400
JPEG_QUALITY = 92
PNG_COMPRESSION_LEVEL = 3


@dataclass(frozen=True, eq=False)
class Drawing:
    """A grid with results overlaid, to render as an image, an animation or terminal text.

    Parameters
    ----------
    grid : Grid, array_like or PIL.Image.Image
        The cells. A ROS map is cropped to its known space.
    base : Grid or array_like, optional
        The values to show under the results, from dark to light. The default is `grid`.
    labels, path, distance, axis, index, caption : optional
        As in `draw`.
    flow : ndarray, optional
        The offsets from `Maze.flow`, drawn as arrows.
    sources : array_like, optional
        The sources of `distance` to mark, as points or a mask. The default is the cells at distance 0.
    unit : str, optional
        The unit of `distance` and of the path's length.
    connectivity : int or array_like, optional
        The neighbourhood through which an animation fills `labels`.
    scale_bar : bool, default True
        Whether an image has a scale bar, if `grid` has a spacing with a unit.

    Examples
    --------
    >>> grid = [[1, 1, 0], [0, 0, 1]]
    >>> drawing = gw.Drawing(grid, labels=gw.label(grid)[0])
    >>> drawing.save("regions.png")
    >>> "2" in drawing.to_text()
    True
    """

    grid: Layer
    _: KW_ONLY
    base: Layer | None = None
    labels: Layer | None = None
    path: Points | None = None
    distance: Layer | None = None
    flow: Array | None = None
    sources: Layer | None = None
    axis: int = 0
    index: int | None = None
    caption: str | None = None
    unit: str = ""
    connectivity: Connectivity = None
    scale_bar: bool = True

    def __post_init__(self) -> None:
        labels, caption, index = self.labels, self.caption, self.index
        if isinstance(labels, tuple) and len(labels) == 2 and np.isscalar(labels[1]) and not np.isscalar(labels[0]):
            message = "`labels` is the pair (labels, count) that label returns. Pass its first item."
            raise GridError(message, parameter="labels")
        if caption is not None and not isinstance(caption, str):
            raise GridError(f"`caption` must be a string, not {type(caption).__name__}.", parameter="caption")
        if caption is not None and "\n" in caption:
            raise GridError("`caption` must be a single line.", parameter="caption")
        if index is not None and (isinstance(index, bool) or not isinstance(index, int | np.integer)):
            raise GridError(f"`index` must be an integer, not {index!r}.", parameter="index")
        grid = convert_input(self.grid)
        object.__setattr__(self, "grid", grid)
        for name in ("base", "labels", "distance"):
            layer = match_layer_shape(convert_input(getattr(self, name)), grid)
            if isinstance(layer, Raster) and isinstance(grid, Raster):
                layer = align_raster(layer, grid, name)
            object.__setattr__(self, name, layer)
        if isinstance(grid, Raster) and self.flow is not None and self.flow.shape[:-1] == grid.source.result_shape:
            object.__setattr__(self, "flow", self.flow.reshape(*grid.shape, -1))

    def to_image(self) -> Image:
        """Render the drawing as a Pillow image.

        Returns
        -------
        image : PIL.Image.Image
            The grid with its overlays and caption.
        """
        return self._create_canvas(MAX_IMAGE_SIZE).render()

    def to_text(self, columns: int = DEFAULT_TEXT_COLUMNS, *, rasterize: bool = False) -> str:
        """Render the drawing as text with ANSI colours: region labels or distances, and the path in brackets.

        Parameters
        ----------
        columns : int, optional
            The maximum line length. A larger grid is downsampled.
        rasterize : bool, optional
            Whether to mark the cells between the vertices of a smoothed path.

        Returns
        -------
        text : str
            The rendered lines, with ANSI escape sequences.
        """
        path = self._resolve_path()
        if rasterize and path is not None:
            path = Path(rasterize_path(path, self._get_axis_mapping().shape), path.length)
        return render_terminal(self._create_view(path, (MAX_TEXT_ROWS, columns)), columns)

    def save(self, file: FilePath) -> None:
        """Write an image to a .png or .jpg file, or an animation to a .gif file. It is replaced atomically.

        Parameters
        ----------
        file : str or os.PathLike
            The output path, whose suffix selects the format. An animation needs `distance` or `labels`.
        """
        validate_output_path(file, IMAGE_FORMATS, self.grid.source.files if isinstance(self.grid, Raster) else ())
        image_format = IMAGE_FORMATS[get_suffix(file)]
        if image_format == "GIF":
            self._save_animation(file)
            return
        image = self.to_image()
        with replace_atomically(file) as temporary_file:
            image.save(temporary_file, image_format, quality=JPEG_QUALITY, compress_level=PNG_COMPRESSION_LEVEL)

    def _save_animation(self, file: FilePath) -> None:
        if self.labels is None and self.distance is None:
            raise GridError("an animation needs `distance` or `labels`.", parameter="distance")
        canvas, mapping = self._create_canvas(MAX_ANIMATION_SIZE), self._get_axis_mapping()
        connectivity = mapping.resolve_connectivity(self.connectivity) if len(mapping.shape) == 2 else None
        with replace_atomically(file) as temporary_file:
            save_gif(canvas, connectivity, temporary_file)

    def _get_axis_mapping(self) -> AxisMapping:
        shape = self.grid.shape if isinstance(self.grid, Raster) else validate_layer(self.grid, "grid", None).shape
        return AxisMapping(shape, self.grid)

    def _resolve_path(self) -> Path | None:
        """Return `path` as a `Path`. For a sequence of points, its length is Euclidean, in cells."""
        if self.path is None or isinstance(self.path, Path):
            return self.path
        mapping = self._get_axis_mapping()
        indices, is_mask = mapping.resolve_cells(self.path, "path")
        if is_mask:
            message = "`path` must be a Path or a sequence of points, not a mask. Pass a mask as `labels`."
            raise GridError(message, parameter="path")
        if not len(indices):
            raise GridError("`path` has no points. Pass at least one, or None.", parameter="path")
        cells = np.transpose(np.unravel_index(indices, mapping.shape))
        return Path(cells, float(np.linalg.norm(np.diff(cells, axis=0), axis=1).sum()))

    def _create_view(self, path: Path | None, max_size: tuple[int, int]) -> View:
        base = get_display_values(self.grid if self.base is None else self.base)
        axis = self._get_axis_mapping().resolve_axis(self.axis, "axis")
        unknown_mask = self.grid.map_metadata.unknown_mask if isinstance(self.grid, Raster) else None
        labels = None if self.labels is None else _normalize_labels(validate_layer(self.labels, "labels", None))
        source_mask = self._resolve_source_mask()
        return View(base, labels, self.distance, path, axis, self.index, max_size, unknown_mask, self.flow, source_mask)

    def _resolve_source_mask(self) -> Array | None:
        if self.sources is None:
            return None
        mapping = self._get_axis_mapping()
        mask = np.zeros(mapping.shape, bool)
        mask.flat[mapping.resolve_cells(self.sources, "sources")[0]] = True
        return mask

    def _create_canvas(self, max_size: tuple[int, int]) -> Canvas:
        path = self._resolve_path()
        view, unit = self._create_view(path, max_size), f" {self.unit}" if self.unit else ""
        scale_bar = None
        if self.scale_bar and isinstance(self.grid, Raster):
            scale_bar = create_scale_bar(self.grid.metric, view)
        return Canvas(view, self._summarize(path, unit) if self.caption is None else self.caption, unit, scale_bar)

    def _summarize(self, path: Path | None, unit: str) -> str:
        """Return the default caption."""
        if path is not None:
            return format_path_caption(path, unit)
        labels = self.labels.values if isinstance(self.labels, Raster) else self.labels
        if isinstance(labels, np.ndarray) and labels.dtype.kind != "b":
            return format_regions_caption(count(labels, labelled=True))
        return ""


def _normalize_labels(labels: CellArray) -> CellArray:
    """Return `labels` as non-negative integers, with 0 in missing cells."""
    if type(labels) is np.ndarray and labels.dtype.kind != "f" and labels.min(initial=0) >= 0:
        return labels
    if labels.dtype.kind == "b" or not hasattr(labels, "astype"):  # a mask, or a Zarr array
        return labels
    normalized: CellArray = map_elementwise(_to_integer_labels, np.int64, labels)
    return normalized


def _to_integer_labels(labels: Array) -> Array:
    is_label = fill_masked((labels > 0) & (labels < np.inf))
    return np.where(is_label, np.asarray(labels), 0).astype(np.int64)


def draw(
    grid: Grid | ArrayLike | Image,
    *,
    labels: ArrayLike | None = None,
    path: Path | ArrayLike | None = None,
    distance: ArrayLike | None = None,
    axis: int = 0,
    index: int | None = None,
    caption: str | None = None,
) -> Image:
    """Render a grid as an image, with labels, a path or a distance field overlaid.

    Parameters
    ----------
    grid : Grid, array_like or PIL.Image.Image
        The cells, shown from dark for the lowest value to light. A ROS map is cropped to its known space.
        A `Grid` whose spacing has a unit gets a scale bar.
    labels : array_like, optional
        A label image or a mask. Regions get distinct colours, and numbers where those fit. Over an image of more
        than two grey levels they are outlined.
    path : Path or array_like, optional
        A path, or a sequence of points to join with straight lines. Its endpoints are marked.
    distance : array_like, optional
        A distance field, shown on a colour scale with a legend. Its sources, at distance 0, are marked. Outliers
        saturate the scale.
    axis : int, optional
        For a 3D grid, the axis to slice along.
    index : int, optional
        The slice. The default contains the start of the path or the field, or has the most labelled cells.
    caption : str, optional
        The line under the image. The default summarizes the result.

    Returns
    -------
    image : PIL.Image.Image
        The rendered image.

    See Also
    --------
    save_animation : Animate the search.
    Drawing : Flow fields, units and terminal output.

    Examples
    --------
    >>> grid = [[1, 1, 0], [0, 0, 1]]
    >>> gw.draw(grid, labels=gw.label(grid)[0]).save("regions.png")
    """
    drawing = Drawing(
        cast("Layer", grid), labels=labels, path=path, distance=distance, axis=axis, index=index, caption=caption
    )
    return drawing.to_image()


def save_animation(
    file: FilePath,
    grid: Grid | ArrayLike | Image,
    *,
    labels: ArrayLike | None = None,
    path: Path | ArrayLike | None = None,
    distance: ArrayLike | None = None,
    connectivity: Connectivity = None,
    axis: int = 0,
    index: int | None = None,
    caption: str | None = None,
) -> None:
    """Animate a breadth-first search or Dijkstra's algorithm as a GIF.

    Parameters
    ----------
    file : str or os.PathLike
        The .gif file. It is replaced atomically.
    grid : Grid, array_like or PIL.Image.Image
        The cells.
    labels : array_like, optional
        A label image, whose regions are flood-filled in turn. Either it or `distance` is required.
    path : Path or array_like, optional
        A path, which is traced at the end.
    distance : array_like, optional
        A distance field. Cells are revealed in order of distance.
    connectivity : int or array_like, optional
        The neighbourhood through which `labels` are filled.
    axis, index, caption : optional
        As in `draw`.

    Examples
    --------
    >>> grid = [[1, 1, 1], [0, 0, 1]]
    >>> path = gw.shortest_path(grid, (0, 0), (1, 2))
    >>> gw.save_animation("search.gif", grid, distance=gw.distance(grid, (0, 0)), path=path)
    """
    validate_output_path(file, (".gif",), ())
    Drawing(
        cast("Layer", grid),
        labels=labels,
        path=path,
        distance=distance,
        connectivity=connectivity,
        axis=axis,
        index=index,
        caption=caption,
    ).save(file)
