"""Connected components: labelling, counting, region properties, filters, hole filling and flood fill."""

__lazy_modules__ = ["benchmarks.peers"]

from functools import partial

import numpy as np

from benchmarks.inputs import datasets, real, synthetic
from benchmarks.model import Case, Snippet, TimedTask
from benchmarks.peers import labeling as peers
from benchmarks.verification import is_same_mask, is_same_multiset, is_same_partition

MIN_CELLS = 30
LARGEST_COUNT = 3


def make_label_case(name, mask, connectivity):
    return Case(
        name=name,
        variables={"mask": mask},
        snippet=Snippet(f"gw.label(mask, {connectivity})", answer="result[0]"),
        make_references=lambda: peers.make_label_calls(mask, connectivity),
        verify=is_same_partition,
    )


def make_count_case(name, mask, connectivity):
    return Case(
        name=name,
        variables={"mask": mask},
        snippet=Snippet(f"gw.count(mask, {connectivity})"),
        make_references=lambda: peers.make_label_calls(mask, connectivity),
        verify=lambda region_count, labels: region_count == np.max(labels),
    )


def make_label_by_value_case(name, classes, connectivity):
    return Case(
        name=name,
        variables={"classes": classes},
        snippet=Snippet(f"gw.label(classes, {connectivity}, by_value=True)", answer="result[0]"),
        make_references=lambda: peers.make_label_by_value_calls(classes, connectivity),
        verify=is_same_partition,
    )


def make_chunked_case(name, mask, chunk_side):
    setup = f"import dask.array as da; chunked = da.from_array(mask, {chunk_side}, name=False)"
    return Case(
        name=f"{name}, chunks of {chunk_side}³",
        variables={"mask": mask},
        snippet=Snippet("gw.label(chunked)[0].compute()", setup=setup),
        make_references=lambda: peers.make_chunked_label_calls(mask, chunk_side),
        verify=is_same_partition,
    )


def has_same_sizes_and_centroids(table, expected):
    sizes, centroids = expected
    coordinate_sums = sum(table[f"centroid_{axis}"] for axis in range(centroids.shape[1]))
    return is_same_multiset(table["cells"], sizes) and is_same_multiset(coordinate_sums, centroids.sum(axis=1))


def make_measure_case(name, mask, connectivity):
    return Case(
        name=name,
        variables={"mask": mask},
        snippet=Snippet(f"gw.measure(mask, connectivity={connectivity})"),
        make_references=lambda: peers.make_measure_calls(mask, connectivity),
        verify=has_same_sizes_and_centroids,
    )


def make_measure_labels_case(name, labels):
    return Case(
        name=name,
        variables={"labels": labels},
        snippet=Snippet("gw.measure(labels, labelled=True)"),
        make_references=lambda: peers.make_measure_labels_calls(labels),
        verify=has_same_sizes_and_centroids,
    )


def make_size_filter_case(name, mask, connectivity):
    return Case(
        name=f"{name}, at least {MIN_CELLS} cells",
        variables={"mask": mask},
        snippet=Snippet(f"gw.keep(mask, {MIN_CELLS}, connectivity={connectivity})"),
        make_references=lambda: peers.make_size_filter_calls(mask, MIN_CELLS, connectivity),
        verify=is_same_mask,
    )


def make_keep_largest_case(name, mask, connectivity):
    return Case(
        name=f"{name}, largest {LARGEST_COUNT}",
        variables={"mask": mask},
        snippet=Snippet(f"gw.keep(mask, largest={LARGEST_COUNT}, connectivity={connectivity})"),
        make_references=lambda: peers.make_keep_largest_calls(mask, LARGEST_COUNT, connectivity),
        # Ties between regions of equal size may be broken differently.
        verify=lambda actual, expected: np.count_nonzero(actual) == np.count_nonzero(expected),
    )


def make_fill_holes_case(name, mask):
    return Case(
        name=name,
        variables={"mask": mask},
        snippet=Snippet("gw.fill_holes(mask)"),
        make_references=lambda: peers.make_fill_holes_calls(mask),
        verify=is_same_mask,
    )


def make_flood_case(name, values, seed, *, tolerance=0):
    return Case(
        name=name,
        variables={"values": values},
        snippet=Snippet(f"gw.flood(values, {seed}, {tolerance})"),
        make_references=lambda: peers.make_flood_calls(values, seed, tolerance),
        verify=is_same_mask,
    )


def list_connectivities(array):
    """Return the neighbour counts of face connectivity and full connectivity."""
    return 2 * array.ndim, 3**array.ndim - 1


def iter_both_connectivities(iter_inputs, make_case):
    for name, array in iter_inputs():
        for connectivity in list_connectivities(array):
            yield make_case(f"{name}, {connectivity} neighbours", array, connectivity)


def iter_alternating_cases(iter_inputs, *case_factories):
    """Yield one case per input. The connectivity changes with every input, and the factory with every second one."""
    for index, (name, array) in enumerate(iter_inputs()):
        connectivity = list_connectivities(array)[index % 2]
        make_case = case_factories[index // 2 % len(case_factories)]
        yield make_case(f"{name}, {connectivity} neighbours", array, connectivity)


def iter_chunked_cases():
    name, phases = datasets.get_phase_volume()
    mask = np.tile(phases == phases.max(), (1, 1, 2))
    for chunk_side in (len(mask) // 2, len(mask)):
        yield make_chunked_case(f"{name} tiled to {synthetic.format_shape(mask)}", mask, chunk_side)


def iter_measure_labels_cases():
    yield make_measure_labels_case(*synthetic.make_disc_labels((2100, 2100), 7, 3))
    yield make_measure_labels_case(*synthetic.make_disc_labels((2100, 2100), 7, 7))
    yield make_measure_labels_case(*synthetic.make_disc_labels((2048, 2048), 40, 14))


def iter_fill_holes_cases(iter_inputs):
    for name, mask in iter_inputs():
        yield make_fill_holes_case(name, mask)


def iter_flood_cases():
    for index, (name, mask) in enumerate(datasets.iter_masks()):
        phase_name, phase_mask = ("foreground", mask) if index % 2 else ("background", ~mask)
        [seed] = synthetic.sample_points(phase_mask, 1)
        yield make_flood_case(f"{name}, largest {phase_name} region", mask.view(np.uint8), seed)
    values = synthetic.make_value_noise((2047, 1531), 32)
    yield make_flood_case("smooth float32, tolerance 0.3", values, (100, 70), tolerance=0.3)
    for name, values in real.iter_arrays("ct.nii.gz"):
        yield make_flood_case(f"{name}, tolerance 100", values, (55, 50, 55), tolerance=100)


def iter_unusual_masks():
    rows, columns = np.indices(synthetic.limit_shape((1000, 1000)))
    yield "checkerboard", (rows + columns) % 2 == 0
    yield "comb", (columns % 2 == 0) | (rows == rows.max())
    yield synthetic.make_noise_mask((1_000_000, 1), 0.5, 1)
    yield synthetic.make_noise_mask((50_000, 20), 0.95, 2)
    yield synthetic.make_noise_mask((601, 607, 3), 0.4, 1)
    name, mask = synthetic.make_noise_mask((1001, 1013), 0.65, 5)
    yield f"{name}, float64, Fortran order", mask.astype(np.float64, order="F")


def iter_unusual_cases():
    for name, mask in iter_unusual_masks():
        face_connectivity, full_connectivity = list_connectivities(mask)
        yield make_label_case(f"`label`, {name}", mask, full_connectivity)
        yield make_measure_case(f"`measure`, {name}", mask, face_connectivity)
        yield make_fill_holes_case(f"`fill_holes`, {name}", mask)


def iter_tiny_cases():
    for name, mask in (synthetic.make_noise_mask((9, 9), 0.5, 1), synthetic.make_noise_mask((100, 100), 0.65, 3)):
        yield make_label_case(f"`label`, {name}", mask, 4)
        yield make_count_case(f"`count`, {name}", mask, 8)
        yield make_measure_case(f"`measure`, {name}", mask, 4)
        yield make_fill_holes_case(f"`fill_holes`, {name}", mask)


TASKS = [
    TimedTask("label", "`label`, 2D", partial(iter_both_connectivities, datasets.iter_masks_2d, make_label_case)),
    TimedTask("count", "`count`, 2D", partial(iter_alternating_cases, datasets.iter_masks_2d, make_count_case)),
    TimedTask("label-3d", "`label`, 3D", partial(iter_both_connectivities, datasets.iter_masks_3d, make_label_case)),
    TimedTask(
        "label-by-value",
        "`label(by_value=True)`",
        partial(iter_both_connectivities, datasets.iter_class_maps, make_label_by_value_case),
    ),
    TimedTask("label-chunks", "`label` of a Dask array", iter_chunked_cases),
    TimedTask("measure", "`measure`", partial(iter_alternating_cases, datasets.iter_masks, make_measure_case)),
    TimedTask("measure-labels", "`measure(labelled=True)`, up to 90,000 labels", iter_measure_labels_cases),
    TimedTask(
        "keep",
        "`keep`",
        partial(iter_alternating_cases, datasets.iter_masks, make_size_filter_case, make_keep_largest_case),
    ),
    TimedTask("fill-holes", "`fill_holes`, 2D", partial(iter_fill_holes_cases, datasets.iter_masks_2d)),
    TimedTask("fill-holes-3d", "`fill_holes`, 3D", partial(iter_fill_holes_cases, datasets.iter_masks_3d)),
    TimedTask("flood", "`flood`", iter_flood_cases),
    TimedTask("unusual", "unusual shapes, dtypes and memory layouts", iter_unusual_cases),
    TimedTask("tiny", "grids of 81 and 10,000 cells", iter_tiny_cases),
]
