"""Region analysis: intensity and shape, distance transform, watershed, label expansion, sieve and polygonization."""

__lazy_modules__ = ["benchmarks.peers"]

from itertools import chain, starmap

import numpy as np
from scipy import ndimage

from benchmarks.inputs import datasets, real, synthetic
from benchmarks.inputs.synthetic import make_noise_mask
from benchmarks.model import Case, MeasuredTask, Measurement, Metric, Snippet, TimedTask
from benchmarks.peers import analysis as peers
from benchmarks.timing import evaluate_snippet
from benchmarks.verification import (
    compute_f1_score,
    is_close,
    is_same_multiset,
    is_same_up_to_ties,
    is_similar_segmentation,
)

SIEVE_MIN_CELLS = 20
NUCLEUS_MIN_CELLS = 30
# The peers' pipeline keeps shallow peaks, so `split` is given a depth that keeps them too.
SPLIT_MIN_DEPTH = 1


def iter_masks_and_labels():
    return chain(datasets.iter_blobs(), datasets.iter_nuclei_labels())


def has_same_intensities(table, expected):
    sample_std = table["std"] * np.sqrt(table["cells"] / np.maximum(table["cells"] - 1, 1))
    columns = table["cells"], table["mean"], sample_std, table["min"], table["max"]
    return all(map(is_same_multiset, columns, expected.T))


def make_intensity_case(name, regions, dtype):
    intensity = np.empty_like(regions, dtype)
    intensity[...] = 4000 * np.random.default_rng(0).random(regions.shape, np.float32)
    return Case(
        name=f"{name}, {intensity.dtype}",
        variables={"regions": regions, "intensity": intensity},
        snippet=Snippet(f"gw.measure(regions, intensity=intensity, labelled={regions.dtype != bool})"),
        make_references=lambda: peers.make_intensity_calls(regions, intensity),
        verify=has_same_intensities,
    )


def iter_intensity_cases():
    for index, (name, regions) in enumerate(iter_masks_and_labels()):
        yield make_intensity_case(name, regions, np.float32 if index % 2 else np.uint16)


def has_same_moments(table, expected):
    """Compare sizes and second moments. Each library has its own perimeter estimator."""
    sizes, traces = expected
    axis_lengths = [table[name] for name in ("major", "middle", "minor") if name in table]
    # A squared axis is 16 times the variance along it in an ellipse, and 20 times in an ellipsoid.
    actual_traces = np.square(axis_lengths).sum(axis=0) / (16 if len(axis_lengths) == 2 else 20)
    return is_same_multiset(table["cells"], sizes) and is_same_multiset(actual_traces, traces)


def make_shape_case(name, regions):
    return Case(
        name=name,
        variables={"regions": regions},
        snippet=Snippet(f"gw.measure(regions, shape=True, labelled={regions.dtype != bool})"),
        make_references=lambda: peers.make_shape_calls(regions),
        verify=has_same_moments,
    )


def make_clearance_case(name, mask):
    return Case(
        name=name,
        variables={"mask": mask},
        snippet=Snippet("gw.clearance(mask, dtype=np.float32)"),
        make_references=lambda: peers.make_distance_transform_calls(mask),
        verify=is_close,
    )


def iter_sparse_clearance_cases():
    for name, text_mask in (synthetic.make_text_page((2200, 1700)), *real.iter_scans()):
        yield make_clearance_case(f"distance to the text of {name}", ~text_mask)
    for point_count in (20, 2000):
        name, seeds = synthetic.make_sparse_seeds((2048, 2048), point_count)
        yield make_clearance_case(f"distance to {name}", seeds == 0)


def make_watershed_case(shape, grain, *, density=None, seed_stride=1):
    """Flood value noise from every `seed_stride`-th local minimum, within its lowest fraction `density`."""
    elevation = synthetic.make_value_noise(shape, grain)
    is_minimum = elevation == ndimage.minimum_filter(elevation, 3)
    name, mask = f"noise {synthetic.format_shape(elevation)}, grain {grain}", None
    if density is not None:
        name, mask = make_noise_mask(shape, density, grain)
        is_minimum &= mask
    seeds, _ = ndimage.label(is_minimum, np.ones((3,) * elevation.ndim))
    if seed_stride > 1:
        seeds[seeds % seed_stride != 0] = 0
        name += f", 1 basin in {seed_stride} seeded"
    return Case(
        name=name,
        variables={"seeds": seeds, "elevation": elevation, "mask": mask},
        snippet=Snippet("gw.grow(seeds, over=elevation, within=mask)"),
        make_references=lambda: peers.make_watershed_calls(elevation, seeds, mask),
        verify=is_same_up_to_ties,
    )


def iter_masked_watershed_cases():
    yield make_watershed_case((3001, 2999), 8, density=0.1)
    yield make_watershed_case((5471, 5483), 24, density=0.3)
    yield make_watershed_case((151, 149, 153), 12, density=0.5)


def iter_full_watershed_cases():
    yield make_watershed_case((1001, 1013), 6)
    yield make_watershed_case((2047, 1531), 6, seed_stride=10)
    yield make_watershed_case((3001, 2999), 32)
    yield make_watershed_case((127, 129, 131), 12)


def make_split_case(name, mask):
    return Case(
        name=name,
        variables={"mask": mask},
        snippet=Snippet(f"gw.split(mask, min_depth={SPLIT_MIN_DEPTH})", answer="result[0]"),
        make_references=lambda: peers.make_split_calls(mask),
        verify=is_similar_segmentation,
    )


def iter_split_cases():
    return starmap(make_split_case, chain(datasets.iter_blobs_2d(), [make_noise_mask((201, 199, 203), 0.05, 8)]))


def iter_full_split_cases():
    for shape, pitch, radius in (((1001, 1013), 16, 9), ((2048, 2048), 40, 23)):
        name, labels = synthetic.make_disc_labels(shape, pitch, radius)
        yield make_split_case(f"{name}, overlapping", labels > 0)


def iter_split_accuracy():
    image_path, truth_path = "regions/dsb2018_nuclei_image.tif", "regions/dsb2018_nuclei_mask.tif"
    if not (real.has_file(image_path) and real.has_file(truth_path)):
        return
    mask = peers.threshold_nuclei(real.read_uncropped(image_path), NUCLEUS_MIN_CELLS)
    ground_truth = real.read_uncropped(truth_path)
    _, labels = evaluate_snippet(Snippet("gw.split(mask)[0]"), {"mask": mask})
    score = compute_f1_score(labels, ground_truth)
    peer_results = (peers.split_with_skimage(mask, min_distance) for min_distance in range(1, 16))
    yield Measurement(
        case_name="dsb2018_nuclei_image.tif",
        value=score,
        gridwave_value=score,
        reference_name="scikit-image, tuned on this image",
        reference_value=max(compute_f1_score(result, ground_truth) for result in peer_results),
        unit="F1",
    )


def make_limited_expansion_case(name, mask, *, limit):
    labels, _ = ndimage.label(mask)
    return Case(
        name=f"{name}, limit {limit}",
        variables={"labels": labels},
        snippet=Snippet(f"gw.grow(labels, limit={limit})"),
        make_references=lambda: peers.make_limited_expansion_calls(labels, limit),
        verify=is_same_up_to_ties,
    )


def iter_limited_expansion_cases():
    yield make_limited_expansion_case(*make_noise_mask((1001, 1013), 0.45, 6), limit=3)
    yield make_limited_expansion_case(*make_noise_mask((3001, 2999), 0.1, 8), limit=10)
    yield make_limited_expansion_case(*make_noise_mask((2047, 1531), 0.02, 16), limit=40)
    yield make_limited_expansion_case(*make_noise_mask((151, 149, 153), 0.05, 8), limit=4)
    for name, mask in datasets.iter_nuclei_masks():
        yield make_limited_expansion_case(name, mask, limit=5)


def make_voronoi_case(name, seeds, *, wrap):
    return Case(
        name=f"{name}, `wrap`" if wrap else name,
        variables={"seeds": seeds},
        snippet=Snippet(f"gw.grow(seeds, wrap={wrap})"),
        make_references=lambda: peers.make_voronoi_calls(seeds, wrap=wrap),
        verify=is_same_up_to_ties,
    )


def iter_voronoi_cases():
    for shape, seed_count in (((1024, 1024), 50), ((2048, 2048), 2000), ((151, 149, 153), 200)):
        for wrap in (False, True):
            yield make_voronoi_case(*synthetic.make_sparse_seeds(shape, seed_count), wrap=wrap)


def make_sieve_case(name, classes, connectivity):
    return Case(
        name=f"{name}, {connectivity} neighbours",
        variables={"classes": classes},
        snippet=Snippet(f"gw.sieve(classes, {SIEVE_MIN_CELLS}, connectivity={connectivity})"),
        make_references=lambda: peers.make_sieve_calls(classes, SIEVE_MIN_CELLS, connectivity),
        verify=np.array_equal,
    )


def iter_sieve_cases():
    class_maps = chain(datasets.iter_class_maps_2d(), [synthetic.make_class_map((5471, 5483), 4, 24, "u1")])
    for index, (name, classes) in enumerate(class_maps):
        yield make_sieve_case(name, classes, 8 if index % 2 else 4)


def make_outlines_case(name, regions):
    polygon_and_ring_counts = "(len(result.offsets[1]) - 1, len(result.offsets[0]) - 1)"
    return Case(
        name=name,
        variables={"regions": regions},
        snippet=Snippet(f"gw.outlines(regions, by_value={regions.dtype != bool})", answer=polygon_and_ring_counts),
        make_references=lambda: peers.make_polygonize_calls(regions),
        verify=lambda counts, shapes: counts == peers.count_polygons_and_rings(shapes),
    )


def iter_outlines_cases():
    class_maps = [synthetic.make_class_map((1001, 1013), 6, 8, "u1"), *real.iter_tiled("augusta_nlcd.npy", (2, 2))]
    return starmap(make_outlines_case, chain(datasets.iter_blobs_2d(), class_maps))


def make_contour_case(name, mask):
    """OpenCV traces the centres of the boundary cells, with 8-connectivity, so only the counts are comparable."""
    return Case(
        name=name,
        variables={"mask": mask},
        snippet=Snippet("gw.outlines(mask, connectivity=8)", answer="len(result)"),
        make_references=lambda: peers.make_contour_calls(mask),
        verify=lambda region_count, contours: region_count == peers.count_outer_contours(contours),
    )


TASKS = [
    TimedTask("intensity", "`measure(intensity=)`", iter_intensity_cases),
    TimedTask("shape", "`measure(shape=True)`", lambda: starmap(make_shape_case, iter_masks_and_labels())),
    TimedTask("clearance", "`clearance` inside blobs", lambda: starmap(make_clearance_case, datasets.iter_blobs())),
    TimedTask("clearance-sparse", "`clearance` from text and sparse points", iter_sparse_clearance_cases),
    TimedTask("grow-over", "`grow(over=)`, watershed within a mask", iter_masked_watershed_cases),
    TimedTask("grow-over-full", "`grow(over=)`, watershed of the whole grid", iter_full_watershed_cases),
    TimedTask("grow-limit", "`grow(limit=)`", iter_limited_expansion_cases),
    TimedTask("grow-sparse", "`grow` from sparse seeds", iter_voronoi_cases),
    TimedTask("split", "`split`", iter_split_cases),
    TimedTask("split-full", "`split` of one region that fills the grid", iter_full_split_cases),
    MeasuredTask(
        "split-quality",
        "`split`, accuracy on annotated nuclei",
        iter_split_accuracy,
        metric=Metric(name="F1", is_higher_better=True),
    ),
    TimedTask("sieve", "`sieve`", iter_sieve_cases),
    TimedTask("outlines", "`outlines`", iter_outlines_cases),
    TimedTask(
        "outlines-opencv",
        "`outlines` against `findContours` (cell centres)",
        lambda: starmap(make_contour_case, datasets.iter_blobs_2d()),
    ),
]
