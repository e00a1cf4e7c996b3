"""Conversion between GDAL's geotransform and a raster's frame and metric."""

import math
from collections.abc import Sequence
from copy import replace

import numpy as np
lazy import rasterio
lazy from rasterio import warp
lazy from rasterio.crs import CRS

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError
from gridwave.core.frame import Frame
from gridwave.core.metric import Metric
from gridwave.core.metric.geodesy import ROUND_TRIP_TOLERANCE, SAMPLES_PER_AXIS
from gridwave.core.missing import map_elementwise, mask_missing
from gridwave.core.raster import Raster
from gridwave.core.units import parse_unit
from gridwave.io.geometry.calibration import insert_unitless_axes
lazy from gridwave.core.chunked_arrays import to_dask_array

# GDAL's pixel coordinates are (column, row) from a cell's corner, and a Frame's are (row, column) from its centre.
_INDEX_TO_PIXEL = np.array([[0, 1, 0.5], [1, 0, 0.5], [0, 0, 1]])
_PIXEL_TO_INDEX = np.array([[0, 1, -0.5], [1, 0, -0.5], [0, 0, 1]])


def compute_geotransform(frame: Frame) -> list[float]:
    """Return the six affine coefficients of a 2D frame, in rasterio's order."""
    coefficients: list[float] = (frame.affine @ _PIXEL_TO_INDEX)[:2].ravel().tolist()
    return coefficients


def georeference_raster(raster: Raster, transform: Sequence[float], crs: CRS | None) -> Raster:
    """Set the frame and the metric. `transform` starts with the six affine coefficients, in rasterio's order."""
    affine = np.reshape([*tuple(transform)[:6], 0, 0, 1], (3, 3)) @ _INDEX_TO_PIXEL
    shape = raster.shape[-2:]
    if not crs:
        frame = Frame(affine, shape)
    elif crs.is_geographic:
        frame = Frame(affine, shape, crs=crs, unit="degrees", is_geographic=True)
    else:
        frame = Frame(affine, shape, crs=crs, unit=parse_unit(crs.units_factor[0]))
    metric = Metric.from_affine(shape, affine, frame.unit, frame.crs)
    metric = insert_unitless_axes(metric, raster.shape, range(len(raster.shape))[-2:])
    value_unit = raster.value_unit
    if value_unit is None and crs:
        value_unit = _get_vertical_unit(crs)
    raster = replace(raster, frame=frame, calibration=metric, value_unit=value_unit)
    return mask_invalid_cells(raster) if crs and may_have_invalid_cells(frame) else raster


def mask_invalid_cells(raster: Raster) -> Raster:
    """Mask the cells that are beyond a pole or outside the domain of the projection."""
    try:
        invalid_mask = raster.metric.compute_invalid_mask()
    except GridError:  # the CRS is unusable, which the metric reports if a size or a length is needed
        return raster
    if invalid_mask is None:
        return raster
    values, mask = raster.values, np.broadcast_to(invalid_mask, raster.shape)
    chunked_mask = mask if isinstance(values, np.ndarray) else to_dask_array(mask)
    return replace(raster, values=map_elementwise(_add_to_mask, values.dtype, values, chunked_mask))


def _add_to_mask(values: Array, mask: Array) -> Array:
    return mask_missing(np.asarray(values), np.ma.getmaskarray(values) | mask)


def may_have_invalid_cells(frame: Frame) -> bool:
    """Test a lattice of cells with GDAL, which is already loaded, so that most maps are read without pyproj."""
    indices = np.meshgrid(*(np.linspace(0, length - 1, SAMPLES_PER_AXIS) for length in frame.shape))
    x, y = frame.to_map(np.reshape(indices, (2, -1)).T).T
    if frame.is_geographic:
        return bool(np.abs(y).max() * frame.crs.units_factor[1] > math.pi / 2)
    if not frame.crs.is_projected:
        return False
    definition = frame.crs.to_dict(projjson=True)
    definition = definition.get("components", [definition])[0]
    base_crs = rasterio.CRS.from_dict(definition.get("source_crs", definition)["base_crs"])
    try:
        with rasterio.Env():
            new_x, new_y = warp.transform(base_crs, frame.crs, *warp.transform(frame.crs, base_crs, x, y))
    except Exception:  # rasterio exports no class for GDAL's errors. The exact test with pyproj decides instead.
        return True
    return not (np.hypot(new_x - x, new_y - y) <= ROUND_TRIP_TOLERANCE * min(frame.steps)).all()


def _get_vertical_unit(crs: CRS) -> str | None:
    """Return the unit of the vertical component of a compound CRS, or None."""
    for component in crs.to_dict(projjson=True).get("components", ()):
        definition = component.get("source_crs", component)  # a geoid model wraps it in a bound CRS
        if definition["type"] == "VerticalCRS":
            unit = definition["coordinate_system"]["axis"][0]["unit"]
            return parse_unit(unit if isinstance(unit, str) else unit["name"])
    return None
