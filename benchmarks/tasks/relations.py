"""Overlaps, contacts, the multi-label distance transform and local thickness."""

__lazy_modules__ = ["benchmarks.peers"]

from itertools import starmap

import numpy as np

from benchmarks.inputs import datasets, real
from benchmarks.inputs.synthetic import make_class_map, make_disc_labels, make_noise_mask
from benchmarks.model import Case, Snippet, TimedTask
from benchmarks.peers import relations as peers
from benchmarks.verification import is_close, is_same_mask

OVERLAP_SHIFT_CELLS = 3
MAX_MEAN_THICKNESS_ERROR = 0.15  # relative; the peer dilates by polyhedra in place of balls


def iter_label_images():
    yield make_disc_labels((1001, 1013), 44, 25)
    yield make_disc_labels((3001, 2999), 40, 23)
    yield make_class_map((3001, 2999), 6, 32, "u1")
    yield make_class_map((151, 149, 153), 6, 12, "u2")
    yield from datasets.iter_nuclei_labels()
    yield from real.iter_tiled("augusta_nlcd.npy", (2, 2))
    yield from real.iter_arrays("electrode.tiff", "connectomics_crop.npz")


def has_same_overlaps(table, expected):
    rows = np.column_stack(expected)
    rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
    rows = rows[(rows[:, :2] != 0).all(axis=1)]
    return all(map(np.array_equal, (table["label_a"], table["label_b"], table["cells"]), rows.T))


def make_overlap_case(name, labels):
    shifted_labels = np.roll(labels, OVERLAP_SHIFT_CELLS, tuple(range(labels.ndim)))
    return Case(
        name=f"{name}, against a shifted copy",
        variables={"labels_a": labels, "labels_b": shifted_labels},
        snippet=Snippet("gw.measure_overlap(labels_a, labels_b)"),
        make_references=lambda: peers.make_overlap_calls(labels, shifted_labels),
        verify=has_same_overlaps,
    )


def has_same_contacts(table, expected):
    pairs = list(zip(table["label_a"].tolist(), table["label_b"].tolist(), strict=True))
    if isinstance(expected, dict):
        return dict(zip(pairs, table["face_count"].tolist(), strict=True)) == expected
    return pairs == sorted(map(tuple, expected.tolist()))


def make_contact_case(name, labels):
    return Case(
        name=name,
        variables={"labels": labels},
        snippet=Snippet("gw.measure_contacts(labels)"),
        make_references=lambda: peers.make_contact_calls(labels),
        verify=has_same_contacts,
    )


def make_multi_label_clearance_case(name, labels):
    return Case(
        name=name,
        variables={"labels": labels},
        snippet=Snippet("gw.clearance(labels, by_value=True, dtype=np.float32)"),
        make_references=lambda: peers.make_multi_label_distance_calls(labels),
        verify=is_close,
    )


def is_similar_thickness(thickness, radii):
    mean_error = np.abs(thickness - 2 * radii).mean()
    return is_same_mask(thickness, radii) and mean_error <= MAX_MEAN_THICKNESS_ERROR * thickness.mean()


def make_thickness_case(name, mask):
    return Case(
        name=name,
        variables={"mask": mask},
        snippet=Snippet("gw.compute_thickness(mask)"),
        make_references=lambda: peers.make_thickness_calls(mask),
        verify=is_similar_thickness,
    )


def iter_thickness_cases():
    yield make_thickness_case(*make_noise_mask((1001, 1013), 0.45, 6))
    yield make_thickness_case(*make_noise_mask((3001, 2999), 0.6, 32))
    yield make_thickness_case(*make_noise_mask((151, 149, 153), 0.5, 12))
    name, phases = datasets.get_phase_volume()
    yield make_thickness_case(f"the pores of {name}", phases == 0)


TASKS = [
    TimedTask("overlap", "`measure_overlap`", lambda: starmap(make_overlap_case, iter_label_images())),
    TimedTask("contacts", "`measure_contacts`", lambda: starmap(make_contact_case, iter_label_images())),
    TimedTask(
        "clearance-by-value",
        "`clearance(by_value=True)`",
        lambda: starmap(make_multi_label_clearance_case, iter_label_images()),
    ),
    TimedTask("thickness", "`compute_thickness`", iter_thickness_cases),
]
