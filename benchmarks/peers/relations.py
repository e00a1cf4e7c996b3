"""Peers for overlaps, contacts, the multi-label distance transform and local thickness."""

from functools import partial

import cc3d
import edt
import localthickness
import ncolor
import numpy as np
from bioimage_cpp.utils import segmentation_overlap

from benchmarks.peers.labeling import call_in_c_order
from benchmarks.settings import CORE_COUNT

MAX_DENSE_TABLE_SIZE = 2**24


def count_overlaps_with_numpy(labels_a, labels_b, column_count):
    counts = np.bincount((labels_a.astype(np.intp) * column_count + labels_b).ravel("K"))
    codes = np.flatnonzero(counts)
    return *np.divmod(codes, column_count), counts[codes]


def count_overlaps_with_bioimage(labels_a, labels_b):
    table = segmentation_overlap(labels_a, labels_b).overlap_table()
    return table["label_a"], table["label_b"], table["count"]


def make_overlap_calls(labels_a, labels_b):
    """Each call returns both labels and the cell count of every pair, including those with background."""
    calls = {"bioimage-cpp": partial(count_overlaps_with_bioimage, labels_a, labels_b)}
    row_count, column_count = int(labels_a.max()) + 1, int(labels_b.max()) + 1
    if row_count * column_count <= MAX_DENSE_TABLE_SIZE and np.can_cast(labels_b.dtype, np.intp):
        calls["NumPy"] = partial(count_overlaps_with_numpy, labels_a, labels_b, column_count)
    return calls


def make_contact_calls(labels):
    """The result of cc3d maps each pair to its face count, and that of ncolor lists the pairs alone."""
    row_major_labels = labels.T if np.isfortran(labels) else labels
    calls = {"cc3d": partial(cc3d.contacts, labels, connectivity=2 * labels.ndim, surface_area=True)}
    if labels.max() <= np.iinfo(np.int32).max:
        calls["ncolor"] = partial(ncolor.connect, row_major_labels)
    return calls


def make_multi_label_distance_calls(labels):
    return {"edt": partial(edt.edt, labels, parallel=CORE_COUNT)}


def make_thickness_calls(mask):
    """localthickness approximates the radius of each ball."""
    return {"localthickness": partial(call_in_c_order, localthickness.local_thickness, mask)}
