"""Peers for convex hulls, percentiles and Euler numbers."""

from functools import partial

import numpy as np
from skimage import measure

from benchmarks.peers.analysis import measure_with_diplib


def make_convex_hull_calls(regions):
    """Each row has the size, the convex area, the solidity, and the maximum and minimum Feret diameter first."""
    return {"DIPlib": partial(measure_with_diplib, regions, ["Size", "ConvexArea", "Solidity", "Feret"])}


def list_regions_with_skimage(regions, intensity=None, connectivity=1):
    labels = measure.label(regions, connectivity=connectivity) if regions.dtype == bool else regions
    return measure.regionprops(labels, intensity)


def compute_percentiles_with_skimage(regions, intensity, percentiles):
    properties = list_regions_with_skimage(regions, intensity)
    return [np.percentile(region.image_intensity[region.image], percentiles) for region in properties]


def compute_euler_numbers_with_skimage(regions):
    """`regionprops` uses full connectivity."""
    return [region.euler_number for region in list_regions_with_skimage(regions, connectivity=regions.ndim)]
