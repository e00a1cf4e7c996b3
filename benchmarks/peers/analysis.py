"""Peers for region properties, distance transforms, watersheds, label expansion, sieving and polygonization."""

import struct
from functools import partial

import contourrs
import cv2
import diplib as dip
import edt
import ncolor
import numpy as np
import rasterio.features
import SimpleITK as sitk
from bioimage_cpp import distance, segmentation
from scipy import ndimage
from skimage import feature, filters
from skimage.segmentation import expand_labels, watershed

from benchmarks.peers.labeling import as_uint8, call_in_c_order, label_with_diplib
from benchmarks.settings import CORE_COUNT

PEAK_WINDOW_SIDE = 9


def measure_with_diplib(regions, features, intensity=None):
    """Return one row of `features` per region of a mask or a label image."""
    labels = label_with_diplib(regions, 2 * regions.ndim) if regions.dtype == bool else regions
    if intensity is None:
        intensity = dip.Image()
    return np.asarray(dip.MeasurementTool.Measure(labels, intensity, features, connectivity=1))


def make_intensity_calls(regions, intensity):
    """DIPlib is not asked for bounding boxes and centroids, which gridwave always computes."""
    features = ["Size", "Mean", "StandardDeviation", "MinVal", "MaxVal"]
    return {"DIPlib": partial(measure_with_diplib, regions, features, intensity)}


def measure_shape_with_diplib(regions):
    table = measure_with_diplib(regions, ["Size", "Inertia", "Perimeter" if regions.ndim == 2 else "SurfaceArea"])
    return table[:, 0], table[:, 1 : 1 + regions.ndim].sum(axis=1) / (regions.ndim - 1)


def measure_shape_with_simpleitk(image):
    statistics = sitk.LabelShapeStatisticsImageFilter()
    statistics.Execute(sitk.ConnectedComponent(image))
    labels = statistics.GetLabels()
    sizes = [statistics.GetNumberOfPixels(label) for label in labels]
    return sizes, [sum(statistics.GetPrincipalMoments(label)) for label in labels]


def make_shape_calls(regions):
    """Each call returns the sizes and the traces of the covariance matrices."""
    calls = {"DIPlib": partial(measure_shape_with_diplib, regions)}
    if regions.ndim == 3:
        calls["SimpleITK"] = partial(measure_shape_with_simpleitk, sitk.GetImageFromArray(as_uint8(regions)))
    return calls


def compute_edt_with_opencv(mask):
    return cv2.distanceTransform(as_uint8(mask), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def compute_edt_with_bioimage(mask):
    return call_in_c_order(distance.distance_transform, mask, number_of_threads=CORE_COUNT)


def make_distance_transform_calls(mask):
    calls = {"bioimage-cpp": partial(compute_edt_with_bioimage, mask)}
    if mask.ndim == 2:
        calls["OpenCV"] = partial(compute_edt_with_opencv, mask)
    else:
        calls["edt"] = partial(edt.edt, mask, parallel=CORE_COUNT)
        calls["DIPlib"] = partial(dip.EuclideanDistanceTransform, mask, "object")
    return calls


def make_watershed_calls(elevation, seeds, mask):
    return {"bioimage-cpp": partial(segmentation.watershed, elevation, seeds, mask=mask)}


def split_2d(mask):
    distances = compute_edt_with_opencv(mask)
    is_peak = (distances == cv2.dilate(distances, np.ones((PEAK_WINDOW_SIDE, PEAK_WINDOW_SIDE), np.uint8))) & mask
    return segmentation.watershed(-distances, cv2.connectedComponents(is_peak.view(np.uint8))[1], mask=mask)


def split_3d(mask):
    distances = compute_edt_with_bioimage(mask)
    is_peak = (distances == np.asarray(dip.Dilation(distances, dip.SE(PEAK_WINDOW_SIDE, "rectangular")))) & mask
    return segmentation.watershed(-distances, np.asarray(dip.Label(is_peak, 3)), mask=mask)


def make_split_calls(mask):
    """Return a pipeline of distance transform, peak detection and watershed, each by the fastest peer."""
    if mask.ndim == 2:
        return {"OpenCV and bioimage-cpp": partial(split_2d, mask)}
    return {"DIPlib and bioimage-cpp": partial(split_3d, mask)}


def threshold_nuclei(image, min_cells):
    """Apply Otsu's threshold, fill holes, and remove the components with fewer than `min_cells` cells."""
    labels, _ = ndimage.label(ndimage.binary_fill_holes(image > filters.threshold_otsu(image)))
    return (np.bincount(labels.ravel()) >= min_cells)[labels] & (labels > 0)


def split_with_skimage(mask, min_distance):
    distances, (labels, _) = ndimage.distance_transform_edt(mask), ndimage.label(mask)
    peaks = feature.peak_local_max(distances, min_distance=min_distance, labels=labels, exclude_border=False)
    seeds = np.zeros_like(labels)
    seeds[*peaks.T] = np.arange(1, len(peaks) + 1)
    return watershed(-distances, seeds, mask=mask)


def expand_with_ncolor(labels, limit):
    """ncolor has no distance limit, so a distance transform masks its result."""
    compute_edt = compute_edt_with_opencv if labels.ndim == 2 else compute_edt_with_bioimage
    return ncolor.expand_labels(labels) * (compute_edt(labels == 0) <= limit)


def make_limited_expansion_calls(labels, limit):
    return {
        "scikit-image": partial(expand_labels, labels, limit),
        "ncolor and a distance transform": partial(expand_with_ncolor, labels, limit),
    }


def make_voronoi_calls(seeds, *, wrap):
    return {"ncolor": partial(ncolor.expand_labels, seeds, wrap=wrap)}


def make_sieve_calls(classes, min_cells, connectivity):
    return {"GDAL": partial(rasterio.features.sieve, classes, min_cells, connectivity=connectivity)}


def make_polygonize_calls(regions):
    values, mask = as_uint8(regions) if regions.dtype == bool else regions, regions != 0
    return {
        "rasterio": lambda: list(rasterio.features.shapes(values, mask)),
        "contourrs": partial(contourrs.shapes_arrow, values, mask),
    }


def count_polygons_and_rings(shapes):
    """Count them in rasterio's list of GeoJSON geometries or in contourrs's Arrow table of WKB."""
    if isinstance(shapes, list):
        return len(shapes), sum(len(polygon["coordinates"]) for polygon, _ in shapes)
    # A WKB polygon starts with its byte order, its type and its ring count.
    return len(shapes), sum(struct.unpack_from("<BII", wkb)[2] for wkb in shapes["geometry"].to_pylist())


def make_contour_calls(mask):
    return {"OpenCV": partial(cv2.findContours, as_uint8(mask), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)}


def count_outer_contours(result):
    _, hierarchy = result
    parent_indices = hierarchy[0, :, 3]
    return np.count_nonzero(parent_indices < 0)
