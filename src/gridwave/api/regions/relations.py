"""Relations between labelled regions: overlaps and contacts."""

lazy from numpy.typing import ArrayLike

from gridwave.api.conversion import convert_input, match_layer_shape
from gridwave.api.regions.arguments import resolve_labeling_input
from gridwave.core.neighbours import Connectivity, Wrap
from gridwave.core.raster import Raster
from gridwave.core.threads import validate_workers
from gridwave.regions.labeling.options import Background
from gridwave.selection.axis_mapping import AxisMapping, GridLike
lazy from gridwave.core.arrays import Table
lazy from gridwave.regions.relations.contacts import compute_contact_table
lazy from gridwave.regions.relations.overlap import compute_overlap_table


def measure_overlap(
    labels_a: GridLike,
    labels_b: GridLike,
    *,
    spacing: ArrayLike | None = None,
    background: Background = 0,
    workers: int | None = None,
) -> Table:
    """Compute the sparse contingency table of two label images, with IoU and Dice scores.

    Each value is one region, whether or not its cells are connected. The result has one row per pair of non-background
    values that share a cell, sorted by `label_a` and then by `label_b`. `pandas.DataFrame` accepts it.

    Parameters
    ----------
    labels_a : array_like or Grid
        A label image, with any number of axes. A Dask array, or a Zarr array above 128 MiB, is processed in chunks.
    labels_b : array_like or Grid
        A label image of the same shape. If both are grids, it is aligned to the cells of `labels_a`.
    spacing : float or sequence of float, optional
        The length of a cell, for all axes or per axis. It replaces the metric of a `Grid`. Otherwise it is 1.
    background : float or None, default 0
        The value that belongs to no region. With None, every value is foreground. Missing cells never are.
    workers : int, optional
        The maximum number of threads. The default is one per core.

    Returns
    -------
    dict of str to ndarray
        The columns `label_a` and `label_b`; `cells` and `size` (area or volume) of their intersection; `fraction_a`
        and `fraction_b`, its share of each label's cells; `iou`, the Jaccard index; and `dice`.

    See Also
    --------
    measure_contacts : Find the adjacent regions of one label image.
    skimage.metrics.contingency_table

    Notes
    -----
    The four ratios are computed from cell counts. A label's count includes the cells that are background or missing in
    the other image. `size` follows the metric of a `Grid` cell by cell, and is NaN if a step is unknown or uneven.

    Examples
    --------
    >>> table = gw.measure_overlap([[1, 1, 1, 1, 0]], [[7, 0, 9, 9, 9]])
    >>> table["label_b"], table["cells"], table["iou"]
    (array([7, 9]), array([1, 2]), array([0.25, 0.4 ]))
    """
    labels_a, labels_b = convert_input(labels_a), convert_input(labels_b)
    labels_a = match_layer_shape(labels_a, labels_b)
    cells_a, options_a = resolve_labeling_input(
        labels_a, None, background, wrap=False, labelled=True, loads_small_zarr=True
    )
    mapping = AxisMapping(cells_a.shape, labels_a, labels_b)
    if isinstance(labels_b, Raster):
        labels_b = mapping.align_layer(labels_b, "labels_b")
    else:
        labels_b = mapping.resolve_layer(labels_b, "labels_b", may_be_lazy=True)
    cells_b, options_b = resolve_labeling_input(
        labels_b, None, background, wrap=False, labelled=True, loads_small_zarr=True
    )
    return compute_overlap_table(
        cells_a,
        mapping.resolve_layer(cells_b, "labels_b", may_be_lazy=True),
        background_a=options_a.background,
        background_b=options_b.background,
        metric=mapping.resolve_metric(spacing),
        workers=validate_workers(workers),
    )


def measure_contacts(
    labels: GridLike,
    *,
    spacing: ArrayLike | None = None,
    connectivity: Connectivity = None,
    background: Background = 0,
    wrap: Wrap = False,
    workers: int | None = None,
) -> Table:
    """Compute the region adjacency graph of a label image, with the size of each interface.

    Each value is one region, whether or not its cells are connected. The result has one row per pair of non-background
    values that are neighbours, sorted by `label_a` and then by `label_b`. `pandas.DataFrame` accepts it.

    Parameters
    ----------
    labels : array_like or Grid
        A label image, with any number of axes. A Dask array, or a Zarr array above 128 MiB, is processed in chunks.
    spacing : float or sequence of float, optional
        The length of a cell, for all axes or per axis. It replaces the metric of a `Grid`. Otherwise it is 1.
    connectivity : int or array_like, optional
        The number of neighbours (4 or 8 in 2D; 6, 18 or 26 in 3D), or a symmetric 3×…×3 footprint. The default is the
        connectivity of a `Grid`, or else face neighbours.
    background : float or None, default 0
        The value that belongs to no region. With None, every value is foreground. Missing cells never are.
    wrap : bool or sequence of bool, default False
        Use periodic boundaries, on all axes or per axis.
    workers : int, optional
        The maximum number of threads. The default is one per core.

    Returns
    -------
    dict of str to ndarray
        The columns `label_a` and `label_b`, of which the first is lower; `face_count`, the number of cell faces that
        they share; and `size`, the length or area of those faces. Both are 0 for a diagonal contact alone.

    See Also
    --------
    measure_overlap : Relate the regions of two label images.
    grow : Expand labels, so that nearby regions touch.
    skimage.graph.RAG

    Notes
    -----
    Only faces between cells that are neighbours under `connectivity` count. `size` follows the metric of a `Grid` face
    by face, and is NaN if a step is unknown or uneven. It is the size of a staircase, and so exceeds that of a smooth
    oblique interface.

    Examples
    --------
    >>> table = gw.measure_contacts([[1, 1, 2], [3, 3, 0]], connectivity=8)
    >>> table["label_a"], table["label_b"], table["face_count"]
    (array([1, 1, 2]), array([2, 3, 3]), array([1, 2, 0]))
    """
    labels = convert_input(labels)
    cells, options = resolve_labeling_input(
        labels, connectivity, background, wrap, by_value=True, loads_small_zarr=True
    )
    metric = AxisMapping(cells.shape, labels).resolve_metric(spacing)
    return compute_contact_table(cells, options, metric=metric, workers=validate_workers(workers))
