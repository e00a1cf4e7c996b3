"""Run the kernels' property tests with new seeds for a fixed duration. Intended for the sanitizer build.

Usage: python tests/fuzz_kernels.py SECONDS [FIRST_SEED]
"""

import runpy
import sys
import time
import warnings
from contextlib import suppress
from functools import partial
from itertools import count, cycle, product
from pathlib import Path

import numpy as np
from hypothesis.errors import HypothesisDeprecationWarning, UnsatisfiedAssumption


def iter_property_tests():
    """Yield a name and a function of `rng` for each property test and each combination of its parameters."""
    test_directory = Path(__file__).parent
    for path in sorted([*test_directory.glob("regions/**/test_*.py"), *test_directory.glob("paths/**/test_*.py")]):
        for name, test in runpy.run_path(str(path)).items():
            if name.startswith("test_") and hasattr(test, "hypothesis"):
                parameter_values = dict(
                    mark.args for mark in getattr(test, "pytestmark", []) if mark.name == "parametrize"
                )
                for values in product(*parameter_values.values()):
                    arguments = dict(zip(parameter_values, values, strict=True))
                    yield f"{path}::{name}{values}", partial(test.hypothesis.inner_test, **arguments)


def main(seconds, first_seed=None):
    deadline = time.monotonic() + float(seconds)
    first_seed = int(first_seed or time.time_ns() // 1000)
    warnings.simplefilter("ignore", HypothesisDeprecationWarning)  # raised by `assume` outside a Hypothesis run
    tests = list(iter_property_tests())
    print(f"{len(tests)} property tests, from seed {first_seed}", flush=True)
    for seed, (name, test) in zip(count(first_seed), cycle(tests)):
        try:
            with suppress(UnsatisfiedAssumption):
                test(rng=np.random.default_rng(seed))
        except Exception as error:
            error.add_note(f"{name}, seed {seed}")
            raise
        if time.monotonic() > deadline:
            print(f"{seed + 1 - first_seed} cases passed")
            return


main(*sys.argv[1:])
