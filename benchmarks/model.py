"""The data model: a task yields cases, and running a case produces a measurement."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from statistics import fmean, geometric_mean


@dataclass(frozen=True)
class Snippet:
    """Source code that is evaluated with `gw`, `np`, `run_python` and the case's variables in scope."""

    expression: str  # the only part that is timed
    _: KW_ONLY
    setup: str = ""
    answer: str = "result"  # converts the expression's `result` to picklable data for verification


@dataclass(frozen=True, kw_only=True)
class Case:
    """One input, the gridwave call on it, and the references that it is compared with.

    A reference is a peer's callable, or a `Snippet` where gridwave is compared with itself or with a script.
    """

    name: str
    variables: dict[str, object]
    snippet: Snippet
    make_references: Callable[[], dict[str, Callable[[], object] | Snippet]]
    verify: Callable[[object, object], bool]  # takes gridwave's answer and a reference's
    min_repeat_count: int = 1


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """The result of one case. `value` is in the unit of the task's metric, and the other values in `unit`."""

    case_name: str
    value: float
    gridwave_value: float | None = None
    reference_name: str = ""
    reference_value: float | None = None
    unit: str = "ms"
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Metric:
    """The meaning of `Measurement.value`."""

    name: str
    is_higher_better: bool = False
    is_ratio: bool = False

    def compute_mean(self, values):
        return geometric_mean(values) if self.is_ratio else fmean(values)

    def compute_ratio(self, gridwave_value, reference_value):
        return reference_value / gridwave_value if self.is_higher_better else gridwave_value / reference_value


SPEEDUP = Metric(name="speedup", is_higher_better=True, is_ratio=True)
COST_RATIO = Metric(name="cost ratio", is_ratio=True)


@dataclass(frozen=True)
class TimedTask:
    """A task whose cases the driver verifies and times."""

    name: str
    title: str
    iter_cases: Callable[[], Iterator[Case]]
    _: KW_ONLY
    metric: Metric = SPEEDUP
    has_peers: bool = True  # False where the reference is another gridwave call


@dataclass(frozen=True)
class MeasuredTask:
    """A task that takes its own measurements, such as memory or accuracy. `--baseline` skips it."""

    name: str
    title: str
    iter_measurements: Callable[[], Iterator[Measurement]]
    _: KW_ONLY
    metric: Metric
    has_peers: bool = False
