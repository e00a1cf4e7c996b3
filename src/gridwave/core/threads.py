"""A shared thread pool for kernels, which release the GIL."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
lazy from concurrent.futures import Future, ThreadPoolExecutor

from gridwave.core.validation import validate_count
from gridwave.kernels.common import SpinSignal

BLOCK_CELL_COUNT = 4096  # strips are aligned to the kernels' block size
MIN_PARALLEL_BYTES = 2**22  # the array size from which a linear scan uses threads

_work_submitted = SpinSignal()
_active_parallel_calls: list[None] = []  # one entry per running run_parallel call; append and pop are atomic


def validate_workers(workers: int | None) -> int | None:
    """Return `workers` as a positive integer, or None."""
    return None if workers is None else validate_count(workers, "workers", 1)


def get_thread_count(workers: int | None) -> int:
    """Return the number of available CPUs, capped at `workers`."""
    cpu_count = os.process_cpu_count() or 1
    max_workers = validate_workers(workers)
    return cpu_count if max_workers is None else min(cpu_count, max_workers)


def split_range(count: int, part_count: int, alignment: int = 1) -> list[tuple[int, int]]:
    """Split `range(count)` into at most `part_count` intervals `(start, stop)`, aligned to `alignment`."""
    part_size = -(-count // (part_count * alignment)) * alignment
    return [(start, min(start + part_size, count)) for start in range(0, count, part_size)]


def split_into_strips(size: int, count: int) -> list[tuple[int, int]]:
    """Split `range(size)` into at most `count` block-aligned intervals `(start, stop)`."""
    return split_range(size, count, BLOCK_CELL_COUNT)


def map_strips[Result](
    function: Callable[[int, int], Result], size: int, item_size: int, workers: int | None
) -> list[Result]:
    """Call `function(start, stop)` on each strip of a flat array, in parallel if the array is large."""
    if size * item_size < MIN_PARALLEL_BYTES:
        return [function(0, size)]
    thread_count = get_thread_count(workers)
    return run_parallel(function, split_into_strips(size, thread_count), thread_count)


@cache
def _get_thread_pool() -> ThreadPoolExecutor:
    """Return the process-wide pool. It has one thread fewer than there are CPUs, since the caller also runs tasks."""
    return ThreadPoolExecutor(max(1, (os.process_cpu_count() or 1) - 1), thread_name_prefix="gridwave")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_get_thread_pool.cache_clear)  # threads do not survive a fork


def run_parallel[Result](
    function: Callable[..., Result], argument_tuples: Sequence[tuple[object, ...]], thread_count: int
) -> list[Result]:
    """Return `function(*arguments)` for each tuple, using at most `thread_count` threads including the caller's."""
    if thread_count == 1 or len(argument_tuples) < 2:
        return [function(*arguments) for arguments in argument_tuples]
    # A spinning worker still references `drain_queue`, so only this list, which is cleared, may reference the arrays.
    pending_tasks = [(index, partial(function, *arguments)) for index, arguments in enumerate(argument_tuples)][::-1]
    results: dict[int, Result] = {}

    def drain_queue() -> None:
        try:
            while True:
                try:
                    index, task = pending_tasks.pop()
                except IndexError:
                    return
                results[index] = task()
        finally:
            pending_tasks.clear()  # after an exception, the other threads start no further tasks

    # `submit` can raise after it has queued the call, so each worker's future is created before the submission.
    worker_futures: list[Future[None]] = []
    worker_finished = SpinSignal()
    _active_parallel_calls.append(None)
    try:
        with suppress(RuntimeError):  # if no thread can start, as at exit, the remaining threads run the tasks
            for _ in range(min(thread_count, len(argument_tuples)) - 1):
                worker_futures.append(Future())
                _get_thread_pool().submit(_run_worker, worker_futures[-1], drain_queue, worker_finished)
        _work_submitted.notify()
        drain_queue()
    finally:
        pending_tasks.clear()
        _active_parallel_calls.pop()
        started_futures = [future for future in worker_futures if not future.cancel()]
        if not all(future.done() for future in started_futures):
            worker_finished.wait(len(started_futures))
        errors = [future.exception() for future in started_futures]
        collected_results = results.copy()
        results.clear()  # a cancelled worker still references the dict
    for error in filter(None, errors):
        raise error
    return [collected_results[index] for index in range(len(argument_tuples))]


def submit_if_idle(workers: int | None, task: Callable[[], None]) -> bool:
    """Submit an optional `task` if a second thread is allowed and the pool is idle. Return whether it was submitted."""
    if not _active_parallel_calls and get_thread_count(workers) > 1:
        with suppress(RuntimeError):
            _get_thread_pool().submit(task)
            return True
    return False


def _run_worker(future: Future[None], drain_queue: Callable[[], None], worker_finished: SpinSignal) -> None:
    """Run `drain_queue` on a pool thread unless `future` was cancelled, and record the outcome in `future`."""
    if not future.set_running_or_notify_cancel():
        return
    try:
        drain_queue()
    except BaseException as error:
        future.set_exception(error)
    else:
        future.set_result(None)
    worker_finished.notify()
    _work_submitted.wait(_work_submitted.notification_count + 1)  # spin, since the next stage usually follows at once
