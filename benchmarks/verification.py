"""Predicates that compare gridwave's answer, `actual`, with a reference's answer, `expected`."""

import numpy as np

RELATIVE_TOLERANCE = 1e-4  # some peers accumulate in float32
UNREACHED = 2**31 - 1  # tcod's distance of an unreachable cell
MIN_LABEL_AGREEMENT = 0.95  # libraries break ties differently, and bioimage-cpp quantizes heights
MIN_MATCH_IOU = 0.5
MIN_SEGMENTATION_F1 = 0.5  # watershed pipelines select different peaks


def is_close(actual, expected):
    """Compare arrays and numbers within the tolerance, text exactly, and tables by their common columns."""
    if isinstance(actual, dict):
        return all(is_close(actual[name], expected[name]) for name in actual.keys() & expected.keys())
    if isinstance(actual, str):
        return actual == expected
    if np.shape(actual) != np.shape(expected):
        return False
    return np.array_equal(actual, expected) or np.allclose(actual, expected, rtol=RELATIVE_TOLERANCE, equal_nan=True)


def is_same_multiset(actual, expected):
    if len(actual) != len(expected):
        return False
    return np.allclose(np.sort(actual), np.sort(expected), rtol=RELATIVE_TOLERANCE, atol=1e-3)


def is_same_mask(actual, expected):
    return np.array_equal(actual != 0, np.asarray(expected) != 0)


def is_same_partition(actual, expected):
    """Test whether two label images are equal up to a permutation of the nonzero labels."""
    expected = np.asarray(expected)
    label_map = np.zeros(actual.max() + 1, expected.dtype)
    label_map[actual] = expected
    is_injective = len(np.unique(label_map)) == len(label_map)
    return label_map[0] == 0 and is_injective and np.array_equal(label_map[actual], expected)


def is_same_up_to_ties(actual, expected):
    """Test whether the same cells are labelled, and at least `MIN_LABEL_AGREEMENT` of them equally."""
    return is_same_mask(actual, expected) and (actual == expected)[actual != 0].mean() >= MIN_LABEL_AGREEMENT


def compute_f1_score(actual, expected):
    """Return the F1 score of two label images, in which regions match if their IoU exceeds `MIN_MATCH_IOU`."""
    overlap = (actual > 0) & (expected > 0)
    actual_sizes, expected_sizes = (np.bincount(labels[labels > 0]) for labels in (actual, expected))
    pair_codes = actual[overlap].astype(np.int64) * len(expected_sizes) + expected[overlap]
    unique_codes, intersections = np.unique(pair_codes, return_counts=True)
    actual_labels, expected_labels = np.divmod(unique_codes, len(expected_sizes))
    unions = actual_sizes[actual_labels] + expected_sizes[expected_labels] - intersections
    match_count = np.count_nonzero(intersections > MIN_MATCH_IOU * unions)
    return 2 * match_count / (np.count_nonzero(actual_sizes) + np.count_nonzero(expected_sizes))


def is_similar_segmentation(actual, expected):
    return compute_f1_score(actual, expected) > MIN_SEGMENTATION_F1


def is_same_field(actual, expected):
    """Compare distance fields, which mark unreachable cells with -1, infinity or `UNREACHED`."""
    is_reached = (actual >= 0) & np.isfinite(actual)
    expected = np.reshape(expected, actual.shape)
    return np.array_equal(is_reached, expected < UNREACHED) and is_close(actual[is_reached], expected[is_reached])
