"""Distributes work that is independent per region among threads."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from gridwave.core.arrays import Array
from gridwave.core.threads import run_parallel
from gridwave.regions.labeling.block import LabeledBlock


def run_region_batches(process_batch: Callable[[int, int], None], costs: Array, block: LabeledBlock) -> None:
    """Call `process_batch(start, stop)` on non-empty ranges of regions whose `costs` have similar sums."""
    total_cost = int(costs.sum())
    thread_count = block.choose_thread_count(run_count=total_cost)
    targets = np.arange(1, thread_count) * total_cost // thread_count
    bounds = sorted({0, *np.searchsorted(np.cumsum(costs), targets).tolist(), len(costs)})
    run_parallel(process_batch, list(pairwise(bounds)), thread_count)
