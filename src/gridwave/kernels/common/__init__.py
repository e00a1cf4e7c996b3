"""Primitives that the other kernels include, and the kernels that `gridwave.core` calls."""

from gridwave.kernels.common.points import try_ravel_point
from gridwave.kernels.common.processor import HAS_AVX2
from gridwave.kernels.common.rgb import write_luminance, write_packed_rgb
from gridwave.kernels.common.spin_wait import SpinSignal

__all__ = ["HAS_AVX2", "SpinSignal", "try_ravel_point", "write_luminance", "write_packed_rgb"]
