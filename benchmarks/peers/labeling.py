"""Peers for connected components. Each `make_*_calls` returns a dict from peer name to a call without arguments."""

from functools import partial

import cc3d
import cv2
import dask.array as da
import diplib as dip
import fill_voids
import ncolor
import numpy as np
import tilewise_ccl
from bioimage_cpp import segmentation
from scipy import ndimage
from skimage.segmentation import flood

from benchmarks.settings import CORE_COUNT

dip.SetTensorConversionThreshold(0)  # otherwise DIPlib interprets a short axis as colour channels


def as_uint8(mask):
    """Return the only mask type that OpenCV accepts. Converting a non-Boolean array is part of the timed call."""
    return mask.astype(bool, copy=False).view(np.uint8)


def call_in_c_order(function, array, **options):
    """Transpose a Fortran-order array, so that the peer does not copy it."""
    return function(array.T, **options).T if np.isfortran(array) else function(array, **options)


def get_rank(array, connectivity):
    """Convert a neighbour count to SciPy's connectivity rank."""
    return 1 if connectivity == 2 * array.ndim else array.ndim


def label_with_cc3d(mask, connectivity):
    return cc3d.connected_components(mask, connectivity=connectivity, binary_image=True)


def label_with_diplib(mask, connectivity):
    return dip.Label(mask.astype(bool, copy=False), get_rank(mask, connectivity))


def label_with_opencv(mask, connectivity, algorithm=cv2.CCL_DEFAULT):
    return cv2.connectedComponentsWithAlgorithm(as_uint8(mask), connectivity, cv2.CV_32S, algorithm)[1]


def make_label_calls(mask, connectivity):
    calls = {
        "DIPlib": partial(label_with_diplib, mask, connectivity),
        "cc3d": partial(label_with_cc3d, mask, connectivity),
    }
    if mask.ndim == 2:
        calls["OpenCV SAUF"] = partial(label_with_opencv, mask, connectivity, cv2.CCL_SAUF)
        calls["OpenCV Spaghetti"] = partial(label_with_opencv, mask, connectivity, cv2.CCL_SPAGHETTI)
    return calls


def make_label_by_value_calls(classes, connectivity):
    rank = get_rank(classes, connectivity)
    return {
        "cc3d": partial(cc3d.connected_components, classes, connectivity=connectivity),
        "bioimage-cpp": partial(call_in_c_order, segmentation.label, classes, connectivity=rank),
    }


def make_chunked_label_calls(mask, chunk_side):
    chunked = da.from_array(mask, chunk_side, name=False)
    return {"tilewise-ccl": lambda: tilewise_ccl.label_array(chunked, connectivity=1, max_threads=CORE_COUNT).compute()}


# Each `measure_with_*` computes sizes, bounding boxes and centroids, and returns the sizes and centroids.


def measure_with_cc3d(labels):
    table = cc3d.statistics(labels, no_slice_conversion=True)
    return table["voxel_counts"][1:], table["centroids"][1:]


def measure_with_ncolor(labels):
    table = ncolor.regionprops(labels)
    return table["area"], table["centroid"]


def measure_with_diplib(mask, connectivity):
    features = ["Size", "Center", "Minimum", "Maximum"]
    table = np.asarray(dip.MeasurementTool.Measure(label_with_diplib(mask, connectivity), features=features))
    return table[:, 0], table[:, 1 : 1 + mask.ndim]


def measure_with_opencv(mask, connectivity):
    _, _, table, centroids = cv2.connectedComponentsWithStats(as_uint8(mask), connectivity=connectivity)
    return table[1:, cv2.CC_STAT_AREA], centroids[1:]


def make_measure_calls(mask, connectivity):
    calls = {"DIPlib": partial(measure_with_diplib, mask, connectivity)}
    if mask.ndim == 2:
        calls["OpenCV"] = partial(measure_with_opencv, mask, connectivity)
        calls["OpenCV and ncolor"] = lambda: measure_with_ncolor(label_with_opencv(mask, connectivity))
    else:
        calls["cc3d"] = lambda: measure_with_cc3d(label_with_cc3d(mask, connectivity))
        calls["cc3d and ncolor"] = lambda: measure_with_ncolor(label_with_cc3d(mask, connectivity))
    return calls


def make_measure_labels_calls(labels):
    return {"ncolor": partial(measure_with_ncolor, labels), "cc3d": partial(measure_with_cc3d, labels)}


def filter_with_scipy(mask, min_cells, rank):
    labels, _ = ndimage.label(mask, ndimage.generate_binary_structure(mask.ndim, rank))
    return mask & (np.bincount(labels.ravel()) >= min_cells)[labels]


def make_size_filter_calls(mask, min_cells, connectivity):
    rank = get_rank(mask, connectivity)
    return {
        "SciPy": partial(filter_with_scipy, mask, min_cells, rank),
        "cc3d": partial(cc3d.dust, mask, min_cells, connectivity, binary_image=True),
        "DIPlib": partial(dip.BinaryAreaOpening, mask, min_cells, rank),
    }


def make_keep_largest_calls(mask, region_count, connectivity):
    return {"cc3d": partial(cc3d.largest_k, mask, region_count, connectivity, binary_image=True)}


def fill_holes_with_opencv(mask):
    exterior_value = 2
    padded = cv2.copyMakeBorder(as_uint8(mask), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    cv2.floodFill(padded, None, (0, 0), exterior_value)
    return padded[1:-1, 1:-1] != exterior_value


def make_fill_holes_calls(mask):
    calls = {"fill_voids": partial(fill_voids.fill, mask)}
    if mask.ndim == 2:
        calls["OpenCV"] = partial(fill_holes_with_opencv, mask)
    else:
        calls["SciPy"] = partial(ndimage.binary_fill_holes, mask)
    return calls


def flood_with_opencv(values, seed, tolerance):
    flags = 4 | 1 << 8 | cv2.FLOODFILL_MASK_ONLY | cv2.FLOODFILL_FIXED_RANGE  # 4-connected, mask value 1
    mask = np.zeros(np.add(values.shape, 2), np.uint8)
    cv2.floodFill(values, mask, seed[::-1], 0, tolerance, tolerance, flags)
    return mask[1:-1, 1:-1]


def make_flood_calls(values, seed, tolerance):
    if values.ndim == 2:
        return {"OpenCV": partial(flood_with_opencv, values, seed, tolerance)}
    # scikit-image uses its faster equality test only for tolerance=None.
    return {"scikit-image": partial(flood, values, seed, connectivity=1, tolerance=tolerance if tolerance else None)}
