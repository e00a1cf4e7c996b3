"""The validated options that define which cells form one connected component."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import lru_cache
lazy from collections.abc import Callable

import numpy as np

from gridwave.core.errors import GridError
from gridwave.core.neighbours import (
    Connectivity,
    Offsets,
    Wrap,
    get_adjacent_offsets,
    get_full_offsets,
    get_neighbour_offsets,
    validate_wrap,
)
from gridwave.core.validation import cache_if_hashable

type Background = float | None

# With more axes, a label image is unwrapped by face connectivity, since full connectivity has 3**ndim - 1 offsets.
MAX_NDIM_FOR_FULL_CONNECTIVITY = 3


class LabelingMode(StrEnum):
    """The condition under which two foreground cells belong to one component."""

    BINARY = auto()  # they are neighbours
    BY_VALUE = auto()  # they are neighbours and have equal values
    LABELLED = auto()  # they have equal values, whether or not they are connected


class LabelOrder(Enum):
    """How components are numbered."""

    UNASSIGNED = auto()  # they are only counted
    ANY = auto()  # in memory order, which avoids a sort for transposed arrays
    ROW_MAJOR = auto()  # by the row-major index of their first cells


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class LabelingOptions:
    """The definition of a component. `make_labeling_options` interns instances, so caches key on their identity.

    Attributes:
        offsets: The offsets at which cells are merged, in row-major order.
        neighbour_offsets: The offsets of `connectivity`. They differ from `offsets` only for a label image.
        wrap: Whether each axis is periodic.
        background: The value that belongs to no component, or None.
        mode: The condition under which cells are merged.
        labels_holes: Whether the background is labeled in place of the foreground.
        compares_values: Whether `mode` is `BY_VALUE` or `LABELLED`.
        has_wrap: Whether any axis is periodic.
        labels_distinct_values: Whether a block assigns one label per value. With `wrap` it cannot, since only
            connected parts can be unwrapped.
        bounded_axes: The axes whose ends are borders of the grid.
    """

    offsets: Offsets
    neighbour_offsets: Offsets
    wrap: tuple[bool, ...]
    background: Background
    mode: LabelingMode
    labels_holes: bool
    compares_values: bool = field(init=False)
    has_wrap: bool = field(init=False)
    labels_distinct_values: bool = field(init=False)
    bounded_axes: tuple[int, ...] = field(init=False)

    def __post_init__(self) -> None:
        bounded_axes = [axis for axis, is_periodic in enumerate(self.wrap) if not is_periodic]
        if self.labels_holes:  # a hole cannot reach the border along an axis on which it has no neighbours
            bounded_axes = [axis for axis in bounded_axes if any(offset[axis] for offset in self.offsets)]
        object.__setattr__(self, "compares_values", self.mode is not LabelingMode.BINARY)
        object.__setattr__(self, "has_wrap", any(self.wrap))
        object.__setattr__(self, "labels_distinct_values", self.mode is LabelingMode.LABELLED and not self.has_wrap)
        object.__setattr__(self, "bounded_axes", tuple(bounded_axes))

    def with_background(self, background: Background) -> LabelingOptions:
        return _intern_options(
            self.offsets, self.neighbour_offsets, self.wrap, background, self.mode, self.labels_holes
        )

    def with_mode(self, mode: LabelingMode) -> LabelingOptions:
        """Return the options with another `mode` and the same `offsets`."""
        return _intern_options(
            self.offsets, self.neighbour_offsets, self.wrap, self.background, mode, self.labels_holes
        )

    def with_hole_labeling(self) -> LabelingOptions:
        return _intern_options(
            self.offsets, self.neighbour_offsets, self.wrap, self.background, self.mode, labels_holes=True
        )

    def without_wrap(self) -> LabelingOptions:
        """Return the options that label one chunk, before components are merged across its faces."""
        mode = LabelingMode.BY_VALUE if self.mode is LabelingMode.LABELLED and self.has_wrap else self.mode
        return _intern_options(
            self.offsets, self.neighbour_offsets, (False,) * len(self.wrap), self.background, mode, self.labels_holes
        )

    def __reduce__(self) -> tuple[Callable[..., LabelingOptions], tuple[object, ...]]:
        return _intern_options, (
            self.offsets,
            self.neighbour_offsets,
            self.wrap,
            self.background,
            self.mode,
            self.labels_holes,
        )


@lru_cache(256, typed=True)
def _intern_options(
    offsets: Offsets,
    neighbour_offsets: Offsets,
    wrap: tuple[bool, ...],
    background: Background,
    mode: LabelingMode,
    labels_holes: bool,
) -> LabelingOptions:
    return LabelingOptions(
        offsets=offsets,
        neighbour_offsets=neighbour_offsets,
        wrap=wrap,
        background=background,
        mode=mode,
        labels_holes=labels_holes,
    )


def make_labeling_options(
    ndim: int,
    connectivity: Connectivity = None,
    *,
    mode: LabelingMode = LabelingMode.BINARY,
    background: Background = 0,
    wrap: Wrap = False,
    labels_holes: bool = False,
) -> LabelingOptions:
    """Validate `connectivity`, `background` and `wrap` for `ndim` axes, and return the interned options."""
    return _validate_options(ndim, connectivity, mode, background, wrap, labels_holes)


@cache_if_hashable
def _validate_options(
    ndim: int, connectivity: Connectivity, mode: LabelingMode, background: object, wrap: Wrap, labels_holes: bool
) -> LabelingOptions:
    if isinstance(background, np.generic):
        background = background.item()
    if not (background is None or isinstance(background, int | float | np.longdouble)):
        raise GridError(
            f"`background` is one number, or None for no background; not {background!r}.", parameter="background"
        )
    offsets = neighbour_offsets = get_adjacent_offsets(connectivity, ndim)
    if mode is LabelingMode.LABELLED:  # the offsets only determine which parts are unwrapped together
        is_full = ndim <= MAX_NDIM_FOR_FULL_CONNECTIVITY
        offsets = get_full_offsets(ndim) if is_full else get_neighbour_offsets(None, ndim)
    return _intern_options(offsets, neighbour_offsets, validate_wrap(wrap, ndim), background, mode, labels_holes)


def cast_scalar(value: Background, dtype: np.dtype) -> np.generic | None:
    """Return `value` as a scalar of `dtype`, or None if `dtype` cannot represent it."""
    if value is None:
        return None
    if dtype.kind == "f":
        # Round as `cells == value` does, so that 0.1 matches the 0.1 of a float32 array.
        with np.errstate(over="ignore"):
            rounded: np.floating = dtype.type(value)
        return None if np.isinf(rounded) and abs(value) != np.inf else rounded
    min_value, max_value = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if not (min_value <= value <= max_value and value == int(value)):
        return None
    scalar: np.generic = dtype.type(value)
    return scalar
