"""Fork-join parallelism on two threads within one query, for rounds too short to schedule from Python.

A round has two tasks. The calling thread publishes task 1, runs task 0, and then reclaims task 1 if the worker has not
started it. It therefore never waits for a thread that has not been scheduled.
"""

import cython
from cython.cimports.gridwave.kernels.common.machine import compare_and_swap, load_volatile, yield_thread
from cython.cimports.gridwave.kernels.paths.constants import (
    TASK_FAILED,
    TASK_PENDING,
    TASK_RUNNING,
    WORKER_IDLE,
    WORKER_STOPPED,
)
from cython.cimports.libc.stdint import int64_t

from gridwave.kernels.paths.search import Search


@cython.final
@cython.cclass
class WorkerThread:
    """The state that one query shares with its worker thread."""

    search: Search
    state: int64_t

    def __init__(self, search: Search) -> None:
        self.search, self.state = search, WORKER_IDLE

    def run_tasks(self) -> None:
        """Run on the worker thread: poll for task 1 and execute it, until `stop_worker` is called."""
        state = cython.address(self.state)
        try:
            with cython.nogil:
                while load_volatile(state) != WORKER_STOPPED:
                    if load_volatile(state) == TASK_PENDING and compare_and_swap(state, TASK_PENDING, TASK_RUNNING):
                        self.search.run_task(1)
                        compare_and_swap(state, TASK_RUNNING, WORKER_IDLE)
                    yield_thread()
        except MemoryError:
            compare_and_swap(state, TASK_RUNNING, TASK_FAILED)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def run_round(search: Search, worker: WorkerThread) -> cython.int:
    """Run both tasks of `search`, in parallel if the worker is polling. Return when both have finished."""
    state = cython.address(worker.state)
    compare_and_swap(state, WORKER_IDLE, TASK_PENDING)
    search.run_task(0)
    if compare_and_swap(state, TASK_PENDING, WORKER_IDLE):
        return search.run_task(1)
    while not compare_and_swap(state, WORKER_IDLE, WORKER_IDLE):
        if load_volatile(state) == TASK_FAILED:
            with cython.gil:
                raise MemoryError
        yield_thread()
    return 0


@cython.cfunc
def stop_worker(worker: WorkerThread) -> cython.void:
    """Wait for any running task to finish, and then make `run_tasks` return."""
    state = cython.address(worker.state)
    with cython.nogil:
        observed_state = load_volatile(state)
        while observed_state == TASK_RUNNING or not compare_and_swap(state, observed_state, WORKER_STOPPED):
            yield_thread()
            observed_state = load_volatile(state)
