"""Evaluates snippets under gridwave's interpreter. Requests and replies are pickles on standard input and output."""

import gc
import pickle
import re
import subprocess
import sys
import time
import traceback
from contextlib import nullcontext
from pathlib import Path

import numpy as np


def time_call(function):
    """Return the duration of `function()` in seconds, and its result. Garbage collection is suspended."""
    gc.disable()
    try:
        start_time = time.perf_counter()
        result = function()
        return time.perf_counter() - start_time, result
    finally:
        gc.enable()


def run_python(arguments, directory, *, python=sys.executable, output_name=None):
    """Run `python` in `directory`. Return its standard output, or redirect that to the file `output_name`."""
    with Path(directory, output_name).open("w") if output_name else nullcontext(subprocess.PIPE) as output:
        process = subprocess.run(
            [python, *arguments], cwd=directory, input="", stdout=output, stderr=subprocess.PIPE, text=True
        )
    if process.returncode:
        raise RuntimeError(f"{arguments} exited with status {process.returncode}: {process.stderr}")
    return process.stdout


def read_memory_status(field_name):
    """Return a field of /proc/self/status in bytes."""
    return 1024 * int(re.search(rf"{field_name}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


class Contender:
    """A callable to be timed in this process."""

    def __init__(self, function, convert_result=lambda result: result):
        self.function = function
        self.convert_result = convert_result

    def run_once(self):
        """Return the duration in seconds and the answer."""
        seconds, result = time_call(self.function)
        return seconds, self.convert_result(result)

    def measure_min_seconds(self, repeat_count):
        return min(time_call(self.function)[0] for _ in range(repeat_count))

    def measure_peak_bytes(self):
        """Return the peak growth of the resident set. Use a new process, where no freed memory can be reused."""
        Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
        initial_bytes = read_memory_status("VmRSS")
        self.function()
        return read_memory_status("VmHWM") - initial_bytes


def compile_snippet(snippet, variables):
    """Execute `snippet.setup`, and return a `Contender` for `snippet.expression`."""
    namespace = variables | {"np": np, "run_python": run_python}
    exec(f"import gridwave as gw\n{snippet.setup}", namespace)
    return Contender(
        eval(f"lambda: {snippet.expression}", namespace), eval(f"lambda result: {snippet.answer}", namespace)
    )


class RequestHandler:
    """Each method handles the request of the same name."""

    def __init__(self):
        self.contenders = {}

    def load_snippet(self, slot_index, snippet, variables):
        # An unpickled array uses the pickle's buffer. A copy uses NumPy's allocator, as the peers' arrays do.
        copies = {name: np.copy(value) for name, value in variables.items() if isinstance(value, np.ndarray)}
        self.contenders[slot_index] = compile_snippet(snippet, variables | copies)

    def call_method(self, slot_index, method_name, *arguments):
        return getattr(self.contenders[slot_index], method_name)(*arguments)


def handle_requests():
    handler = RequestHandler()
    while sys.stdin.buffer.peek():
        request_name, *arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = None, getattr(handler, request_name)(*arguments)
        except Exception:
            reply = traceback.format_exc(), None
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    handle_requests()
