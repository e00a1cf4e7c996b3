"""CPU feature detection, which selects the build of the kernels."""

from cython.cimports.gridwave.kernels.common.machine import has_avx2

HAS_AVX2: bool = has_avx2()
