"""Selects in-memory or chunked labeling."""

import numpy as np

from gridwave.core.arrays import CellArray
from gridwave.regions.labeling.in_memory import InMemoryComponents
from gridwave.regions.labeling.options import LabelingOptions, LabelOrder
lazy from gridwave.regions.labeling.chunked import ChunkedComponents
lazy from gridwave.regions.labeling.statistics import EMPTY_REQUEST, StatisticsRequest


def find_components(
    cells: CellArray,
    options: LabelingOptions,
    workers: int | None,
    request: StatisticsRequest | None = None,
    order: LabelOrder = LabelOrder.ROW_MAJOR,
) -> InMemoryComponents | ChunkedComponents:
    """Find the connected components of a non-empty array, and compute the statistics in `request`."""
    if isinstance(cells, np.ndarray):
        return InMemoryComponents(cells, options, workers, request, order)
    if request is None and order is not LabelOrder.UNASSIGNED:
        request = EMPTY_REQUEST
    return ChunkedComponents(cells, options, workers, request)
