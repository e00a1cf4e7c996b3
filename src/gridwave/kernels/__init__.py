"""Cython kernels. They operate on flat arrays, release the GIL, and leave input validation to their callers.

setup.py compiles each subpackage as one extension module, from the source files that its `__init__.py` imports
directly or transitively. Functions can therefore be inlined across files, and names must be unique within a module.
"""

import os

from gridwave.kernels.common import HAS_AVX2

if HAS_AVX2:
    __path__.insert(0, os.path.join(__path__[0], "avx2"))  # setup.py builds AVX2 variants of `regions` and `flooding`
