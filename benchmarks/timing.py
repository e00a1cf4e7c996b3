"""Verifies a case, then times its contenders in interleaved rounds."""

import os
import pickle
import subprocess
import time

from benchmarks.model import SPEEDUP, Measurement, Snippet
from benchmarks.settings import ROOT, VERIFY_ONLY, settings
from benchmarks.verification import is_close
from benchmarks.worker import Contender

ROUND_COUNT = 3
MAX_REPEAT_COUNT = 150
# A contender whose first run takes longer is not repeated: warm-up and noise are a small fraction of its time.
MAX_REPEATED_SECONDS = 1.5
# The previous contender's thread pool spins for a few milliseconds after its last call.
COOLDOWN_SECONDS = 0.01
# A reference is dropped if its first run exceeds the fastest one's by this factor plus the warm-up allowance.
MAX_REFERENCE_SLOWDOWN = 2
WARM_UP_SECONDS = 0.01


class BenchmarkError(Exception):
    """A snippet raised an exception, or gridwave's answer failed verification."""


class Worker(subprocess.Popen):
    """A `benchmarks.worker` subprocess for `build`, by default the build under test."""

    def __init__(self, build=None):
        if build is None:
            build = settings.build
        environment = os.environ.copy()
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # otherwise every timed command compiles its imports
        if build.source_directory:
            environment["PYTHONPATH"] = str(build.source_directory)
        command = [build.python, "-m", "benchmarks.worker"]
        super().__init__(command, cwd=ROOT, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send_request(self, *request):
        pickle.dump(request, self.stdin)
        self.stdin.flush()
        error, reply = pickle.load(self.stdout)
        if error:
            raise BenchmarkError(error)
        return reply

    def load_snippet(self, snippet, variables, *, slot_index=0):
        self.send_request("load_snippet", slot_index, snippet, variables)
        return RemoteContender(self, slot_index)


class RemoteContender:
    """A proxy for a `Contender` in a worker."""

    def __init__(self, worker, slot_index):
        self.worker = worker
        self.slot_index = slot_index

    def call_method(self, method_name, *arguments):
        return self.worker.send_request("call_method", self.slot_index, method_name, *arguments)

    def run_once(self):
        return self.call_method("run_once")

    def measure_min_seconds(self, repeat_count):
        return self.call_method("measure_min_seconds", repeat_count)

    def measure_peak_bytes(self):
        return self.call_method("measure_peak_bytes")


def evaluate_snippet(snippet, variables, *, build=None):
    """Return the duration in seconds and the answer of one run in a new process."""
    with Worker(build) as worker:
        return worker.load_snippet(snippet, variables).run_once()


def time_contenders(contenders, first_run_seconds, *, min_repeat_count=1):
    """Return each contender's minimum time in milliseconds, its first run included."""
    min_seconds = list(first_run_seconds)
    repeated_indices = [index for index, seconds in enumerate(min_seconds) if seconds <= MAX_REPEATED_SECONDS]
    if repeated_indices and settings.profile is not VERIFY_ONLY:
        round_seconds = sum(min_seconds[index] for index in repeated_indices)
        budgeted_count = min(int(settings.profile.seconds_per_case / round_seconds), MAX_REPEAT_COUNT)
        repeat_count = max(min_repeat_count, budgeted_count)
        round_count = min(ROUND_COUNT, repeat_count)
        for _ in range(round_count):
            for index in repeated_indices:
                time.sleep(COOLDOWN_SECONDS)
                seconds = contenders[index].measure_min_seconds(repeat_count // round_count)
                min_seconds[index] = min(min_seconds[index], seconds)
    return [1e3 * seconds for seconds in min_seconds]


def load_references(case, worker):
    contenders = {}
    for slot_index, (name, reference) in enumerate(case.make_references().items(), start=1):
        if isinstance(reference, Snippet):
            contenders[name] = worker.load_snippet(reference, case.variables, slot_index=slot_index)
        else:
            contenders[name] = Contender(reference)
    return contenders


def verify_references(case, answer, references):
    """Run each reference once. Return the times of the competitive ones that agree, and the names that disagree."""
    runs = {name: reference.run_once() for name, reference in references.items()}
    agreeing_seconds, disagreeing_names = {}, []
    for name in sorted(runs, key=lambda name: runs[name][0]):
        seconds, reference_answer = runs[name]
        max_seconds = MAX_REFERENCE_SLOWDOWN * min(agreeing_seconds.values(), default=seconds) + WARM_UP_SECONDS
        if seconds > max_seconds and settings.profile is not VERIFY_ONLY:
            break
        if case.verify(answer, reference_answer):
            agreeing_seconds[name] = seconds
        else:
            disagreeing_names.append(name)
    if not agreeing_seconds:
        raise BenchmarkError(f"gridwave's answer differs from that of {', '.join(disagreeing_names)}")
    return agreeing_seconds, disagreeing_names


def compare_with_references(case, metric, worker):
    """Measure gridwave against the fastest reference that agrees with it."""
    contender = worker.load_snippet(case.snippet, case.variables)
    first_seconds, answer = contender.run_once()
    references = load_references(case, worker)
    agreeing_seconds, disagreeing_names = verify_references(case, answer, references)
    gridwave_ms, *reference_times = time_contenders(
        [contender, *(references[name] for name in agreeing_seconds)],
        [first_seconds, *agreeing_seconds.values()],
        min_repeat_count=case.min_repeat_count,
    )
    reference_ms, reference_name = min(zip(reference_times, agreeing_seconds, strict=True))
    return Measurement(
        case_name=case.name,
        value=metric.compute_ratio(gridwave_ms, reference_ms),
        gridwave_value=gridwave_ms,
        reference_name=reference_name,
        reference_value=reference_ms,
        note=", ".join(f"{name} disagrees" for name in disagreeing_names),
    )


def compare_with_baseline(case, worker, baseline_worker):
    """Measure `case.snippet` on two builds. For a command, only the standard output is compared."""
    contenders = [each.load_snippet(case.snippet, case.variables) for each in (worker, baseline_worker)]
    first_run_seconds, answers = zip(*(contender.run_once() for contender in contenders), strict=True)
    # The first run includes lazy imports and bytecode compilation, so at least two more follow.
    gridwave_ms, baseline_ms = time_contenders(
        contenders, first_run_seconds, min_repeat_count=max(2, case.min_repeat_count)
    )
    return Measurement(
        case_name=case.name,
        value=SPEEDUP.compute_ratio(gridwave_ms, baseline_ms),
        gridwave_value=gridwave_ms,
        reference_name="baseline",
        reference_value=baseline_ms,
        note="" if is_close(*answers) else "results differ",
    )
