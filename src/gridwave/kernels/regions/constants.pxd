# Compile-time constants of the labelling kernels. Cython's pure-Python mode cannot declare a C enum.

cdef enum:  # runs.py
    MIN_RUNS_TO_BRIDGE = 129  # a block with fewer runs is not sampled for gaps
    GAP_SAMPLE_STRIDE = 7  # in words
    MIN_SAMPLED_GAPS = 8  # a block with fewer gaps in its sample is not bridged
    RUNS_PER_REGION_TO_BRANCH = 64  # above this mean, roots are rare enough for a predictable branch
    LABEL_PADDING = 4  # a shuffle loads four labels, which may lie past the last run

cdef enum:  # candidates.py
    MIN_RUNS_IN_DENSE_BLOCK = 96
    SPARSE_PREFILTER_CONDITIONS = 2  # applied to every word of a sparse block
    MIN_CONDITIONS_TO_PREFILTER = 5  # with fewer, listing the nonzero words costs more than it saves

cdef enum:  # merge.py and union_find.py
    MAX_CELLS_PER_RUN_TO_COPY_PARENTS = 8  # mean over the grid
    MIN_RUNS_TO_COPY_PARENTS = 8  # in one word

cdef enum:  # value_labels.py
    MIN_SLOTS_PER_VALUE = 4  # the inverse of the load factor at which the table grows
    SPARE_HASH_SLOTS = 8192  # two per cell of a block, so that the table never fills within a block
    MIN_HASH_CAPACITY = 16384
    HASH_GROWTH_FACTOR = 4

cdef enum:  # transpose.py
    TILE_ROWS = 64
    TILE_COLUMNS = 32

cdef enum:
    SHUFFLE_ZERO = 128  # the shuffle index that produces a zero byte
    MAX_UNROLLED_FILL_CELLS = 4  # spans up to this length are filled without a loop
    MIN_WIDTH_FOR_ROW_LOOKUP = 32  # the border cells of shorter rows are found a word at a time
    MIN_SPANS_PER_ROW_LOOP = 8  # with fewer spans per row, the mispredicted end of each row outweighs the gain
    MIN_SPANS_PER_COALESCED_SPAN = 8  # a block is coalesced only if its span count shrinks by this factor
