"""The result type of polygonisation."""

from itertools import pairwise

import numpy as np
lazy from numpy.typing import NDArray

from gridwave.core.arrays import Array
lazy from gridwave.core.frame import Crs


class Outlines:
    """The boundary polygons of connected components, as ragged arrays.

    `gridwave.outlines` returns one multipolygon per region, and `len` gives the number of regions. Exterior rings are
    anticlockwise and holes are clockwise.

    Attributes
    ----------
    coords : ndarray of float64, shape (vertex_count, 2)
        The vertices of all rings. Each ring is closed: its last vertex repeats its first.
    offsets : tuple of three ndarray
        The start index of each ring in `coords`, of each polygon in the rings, and of each region in the polygons.
        Each array ends with the total count.
    labels : ndarray
        The label of each region.
    crs : rasterio.crs.CRS or None
        The coordinate reference system of the grid's frame.

    See Also
    --------
    outlines : Traces the polygons.

    Notes
    -----
    `shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, outlines.coords, outlines.offsets)` converts the
    arrays to geometries. The class also implements `__geo_interface__`.

    Examples
    --------
    >>> polygons = gw.outlines([[1, 0, 1]])
    >>> polygons.labels
    array([1, 2])
    >>> polygons.coords.shape
    (10, 2)
    """

    __module__ = "gridwave"

    def __init__(
        self, coords: NDArray[np.float64], offsets: tuple[Array, Array, Array], labels: Array, crs: Crs
    ) -> None:
        self.coords, self.offsets, self.labels, self.crs = coords, offsets, labels, crs

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def __geo_interface__(self) -> dict[str, object]:
        """A GeoJSON FeatureCollection with one Polygon or MultiPolygon feature per region."""
        nested = self.coords.tolist()
        for offsets in self.offsets:
            nested = [nested[start:stop] for start, stop in pairwise(offsets.tolist())]
        features = []
        for label, polygons in zip(self.labels.tolist(), nested, strict=True):
            if len(polygons) > 1:
                geometry = {"type": "MultiPolygon", "coordinates": polygons}
            else:
                geometry = {"type": "Polygon", "coordinates": polygons[0]}
            features.append({"type": "Feature", "properties": {"label": label}, "geometry": geometry})
        return {"type": "FeatureCollection", "features": features}

    def __repr__(self) -> str:
        return f"Outlines({len(self)} regions, {len(self.coords)} corners)"
