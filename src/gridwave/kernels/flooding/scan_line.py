"""The state that the kernels of the distance transform share while they process one scan line."""

import cython
from cython.cimports.gridwave.kernels.common.machine import Index, Indices
from cython.cimports.libc.stdint import int32_t

Real = cython.fused_type(cython.float, cython.double)

# The parabola of site `p` has the value `site_values[p] + weight * (x - p)**2` at cell `x`. The arrays are padded at
# both ends, with infinity in `site_values` and `packed_values`, so that vector loops may overrun.
ScanLine = cython.struct(
    size=Index,
    site_count=Index,  # `size`, or twice that on a periodic axis, where the buffers hold two periods
    weight=cython.double,  # the squared spacing
    max_squared_distance=cython.double,
    max_radius=Index,  # of the window search; 0 disables it
    site_values=cython.p_void,  # float32 or float64, as is `minima`
    minima=cython.p_void,
    site_labels=cython.pointer[int32_t],  # NULL if labels are not propagated
    nearest_labels=cython.pointer[int32_t],
    packed_values=cython.p_double,  # see window_search.py
    sites=Indices,  # scratch space for an index per site
)
