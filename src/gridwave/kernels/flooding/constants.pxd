# Compile-time constants of the flooding kernels. Cython's pure-Python mode cannot declare a C enum.

cdef enum:
    LINE_BATCH_CELLS = 32  # the compiler would unroll a shorter loop and not vectorise it
    LINE_PADDING_CELLS = 72  # covers the overrun of every vector loop over a scan line, apart from the window's radius
    MARKER_BASIN = 1
    MIN_NEAR_SITES_PER_BATCH = 8  # with fewer, the lower envelope is faster than the window search
    RUN_SAMPLE_WORDS = 256  # the sample size of FloodFill.estimate_runs_per_word
    SADDLE_CACHE_BITS = 12
    SHORT_WINDOW_RADIUS = 16  # under a limit of at most this many cells, the window search is always the faster method
    SPAN_CELLS = 32  # see domain.py
    WINDOW_RADIUS_STEP = 4  # the window's growth between two convergence tests
