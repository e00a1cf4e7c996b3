"""The shared thread pool."""

import os
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.testing import assert_array_equal

import gridwave as gw
from gridwave.core import threads

GRID = np.random.default_rng(0).random((700, 900)) < 0.7


def test_worker_threads_release_the_result():
    for _ in range(20):
        result = weakref.ref(gw.label(GRID)[0])
        assert result() is None


def test_run_parallel_waits_for_a_worker_whose_submit_raised(monkeypatch):
    """The pool queues work before it starts a thread, so an existing thread may run it although `submit` raised."""
    worker_started, completed = threading.Event(), []

    class ThreadLimitedExecutor(ThreadPoolExecutor):
        def submit(self, *arguments):
            super().submit(*arguments)
            raise RuntimeError("can't start new thread")

    def run_task(number):
        if threading.current_thread() is threading.main_thread():
            worker_started.wait(10)
        else:
            worker_started.set()
            time.sleep(0.05)
        completed.append(number)
        return number

    with ThreadLimitedExecutor(1) as pool:
        monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
        monkeypatch.setattr(threads, "_get_thread_pool", lambda: pool)
        assert (
            threads.run_parallel(run_task, [(0,), (1,), (2,)], threads.get_thread_count(None))
            == sorted(completed)
            == [0, 1, 2]
        )
        assert_array_equal(gw.label(GRID)[0], gw.label(GRID, workers=1)[0])
