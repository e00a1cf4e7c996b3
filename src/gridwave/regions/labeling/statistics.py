"""The statistics that are accumulated per component, and requests for them.

`Statistics` maps a key to an array that is indexed by label - 1. A key is a `Statistic` followed by its parameters,
as in `statistics[Statistic.START, axis]`. To add a statistic:

1. Add a member to `Statistic`, and declare its dtype, identity and merge function in `reductions.REDUCTIONS`.
   Threads, periodic axes, chunks and disconnected labels all merge by that declaration.
2. Add a `StatisticGroup` that requests it, and compute it in `accumulation.compute_block_statistics`.
3. Convert it to columns in `regions.properties`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Flag, StrEnum, auto
from types import MappingProxyType

from gridwave.core.arrays import Array, CellArray
from gridwave.core.neighbours import Offset
lazy from gridwave.core.metric import Metric

# A class evaluates its field annotations, which would trigger a lazy import. A type alias defers that.
type _OptionalMetric = Metric | None


class Statistic(StrEnum):
    """The first item of a key; comments give the others in parentheses. Kernels look up keys by these values."""

    CELL_COUNT = "cells"
    FIRST_INDEX = "first"  # the row-major index of the first cell
    VALUE = "value"  # the value of the first cell
    START = "start"  # (axis) the lowest coordinate
    STOP = "stop"  # (axis) the highest coordinate + 1
    COORDINATE_SUM = "sum"  # (axis)
    COORDINATE_PRODUCT_SUM = "product"  # (axis, axis) modulo 2**64
    ADJACENT_PAIR_COUNT = "pairs"  # (forward offset) the pairs of the component's cells that are that offset apart
    SIZE_WEIGHT = "size_weight"  # the sum of its cells' weights; see weights.py
    EDGE_WEIGHT = "edge_weight"  # the sum of the weights of its exposed faces
    WRAPS_AROUND = "wraps_around"  # (axis) whether the component has a cycle around that periodic axis
    TOUCHES_BORDER = "touches_border"  # (axis, side) where side is -1 or 1
    CONTAINS_MARKER = "contains_marker"  # whether it contains a cell of `StatisticsRequest.marker_coordinates`
    TOUCHES_MISSING = "touches_missing"  # whether a missing cell is among its neighbours
    EULER_NUMBER = "euler_number"  # the sum of its runs' contributions, which include the cells of other blocks
    INTENSITY_MOMENTS = "moments"  # (image name)
    MIN_INTENSITY = "lowest"  # (image name)
    MAX_INTENSITY = "highest"  # (image name)
    MIN_ENCLOSING_VALUE = "min_enclosing_value"  # among the foreground neighbours of a hole
    MAX_ENCLOSING_VALUE = "max_enclosing_value"


type StatisticKey = tuple[Statistic, *tuple[int | str | Offset, ...]]
type Statistics = dict[StatisticKey, Array]

# The keys of the statistics that have no parameters.
CELL_COUNT = (Statistic.CELL_COUNT,)
FIRST_INDEX = (Statistic.FIRST_INDEX,)
VALUE = (Statistic.VALUE,)
SIZE_WEIGHT = (Statistic.SIZE_WEIGHT,)
EDGE_WEIGHT = (Statistic.EDGE_WEIGHT,)
CONTAINS_MARKER = (Statistic.CONTAINS_MARKER,)
TOUCHES_MISSING = (Statistic.TOUCHES_MISSING,)
EULER_NUMBER = (Statistic.EULER_NUMBER,)
MIN_ENCLOSING_VALUE = (Statistic.MIN_ENCLOSING_VALUE,)
MAX_ENCLOSING_VALUE = (Statistic.MAX_ENCLOSING_VALUE,)


class StatisticGroup(Flag):
    """Statistics that are requested together."""

    NONE = 0
    CELL_COUNT = auto()
    FIRST_INDEX = auto()  # includes CELL_COUNT
    VALUE = auto()  # includes FIRST_INDEX
    EXTENTS = auto()  # START, STOP and COORDINATE_SUM; includes FIRST_INDEX
    BORDER = auto()  # TOUCHES_BORDER
    ENCLOSING_VALUES = auto()  # MIN_ENCLOSING_VALUE and MAX_ENCLOSING_VALUE
    SHAPE = auto()  # COORDINATE_PRODUCT_SUM and ADJACENT_PAIR_COUNT; requires EXTENTS
    MISSING_NEIGHBOURS = auto()  # TOUCHES_MISSING; requires `halo_source`
    TOPOLOGY = auto()  # EULER_NUMBER, in 2D and 3D; requires `halo_source`
    ROW_EXTENTS = auto()  # `InMemoryComponents.row_extents`, in 2D; requires EXTENTS


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class StatisticsRequest:
    """The statistics to compute. The result may contain others too.

    Attributes:
        groups: The groups of statistics.
        intensities: Intensity images by name. Each adds its moments, minimum and maximum.
        marker_coordinates: One coordinate array per axis. They add `CONTAINS_MARKER`.
        size_metric: A metric whose cell sizes vary. It adds `SIZE_WEIGHT`.
        edge_metric: A metric whose face sizes vary. It adds `EDGE_WEIGHT`, and requires the group `SHAPE`.
        halo_source: The cells from which the statistics of halo.py read each block and its neighbours.
        has_second_pass: Whether an array will be derived from the components, so that chunks are read again.
    """

    groups: StatisticGroup = StatisticGroup.NONE
    intensities: Mapping[str, CellArray] = MappingProxyType({})
    marker_coordinates: tuple[Array, ...] | None = None
    size_metric: _OptionalMetric = None
    edge_metric: _OptionalMetric = None
    halo_source: CellArray | None = None
    has_second_pass: bool = True

    def with_groups(self, groups: StatisticGroup) -> StatisticsRequest:
        """Return the request with `groups` added."""
        return StatisticsRequest(
            groups=self.groups | groups,
            intensities=self.intensities,
            marker_coordinates=self.marker_coordinates,
            size_metric=self.size_metric,
            edge_metric=self.edge_metric,
            halo_source=self.halo_source,
            has_second_pass=self.has_second_pass,
        )


EMPTY_REQUEST = StatisticsRequest()
COUNT_ONLY_REQUEST = StatisticsRequest(has_second_pass=False)
VALUE_REQUEST = StatisticsRequest(groups=StatisticGroup.VALUE)
