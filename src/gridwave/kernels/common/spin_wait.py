"""A bounded spin wait. Waking a suspended thread takes longer than many kernels run."""

import cython
from cython.cimports.cpython.time import perf_counter
from cython.cimports.gridwave.kernels.common.machine import Index, yield_thread

SPIN_TIMEOUT_SECONDS = cython.declare(cython.double, 250e-6)
# The notifier still holds the GIL briefly, and a thread that requests it in that interval is suspended.
GIL_RELEASE_DELAY_SECONDS = cython.declare(cython.double, 3e-6)


@cython.final
@cython.cclass
class SpinSignal:
    """A notification counter. It imposes no memory ordering, so a blocking wait must follow `wait`."""

    notification_count = cython.declare(Index, visibility="readonly")

    def notify(self) -> int:
        """Increment and return `notification_count`."""
        self.notification_count += 1
        return self.notification_count

    def wait(self, min_count: Index) -> None:
        """Spin until `notification_count` reaches `min_count`, or for at most SPIN_TIMEOUT_SECONDS."""
        with cython.nogil:
            deadline = perf_counter() + SPIN_TIMEOUT_SECONDS
            while perf_counter() < deadline:
                if self.notification_count < min_count:
                    yield_thread()
                else:
                    deadline = min(deadline, perf_counter() + GIL_RELEASE_DELAY_SECONDS)
