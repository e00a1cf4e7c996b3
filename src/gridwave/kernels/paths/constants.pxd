# Compile-time constants of the path kernels. A quoted string is the C expression that replaces the name.

from libc.stdint cimport int64_t

ctypedef Py_ssize_t Heading

cdef enum:
    EAST
    WEST
    SOUTH
    NORTH

cdef enum:  # the states of a WorkerThread
    WORKER_IDLE
    TASK_PENDING
    TASK_RUNNING
    TASK_FAILED
    WORKER_STOPPED

cdef enum:  # the stages of a DijkstraSearch
    CLEARING
    EXPANDING
    WRITING

cdef enum:  # sentinels
    NO_DIRECTION = 8  # the incoming direction of a source; see pruning.py
    NO_PREDECESSOR = 0xFFFF  # the predecessor arc of a source

cdef enum:  # C arrays are declared with these sizes as literals, so change both together
    POTENTIAL_BATCH_SIZE = 64
    GRID_LANDMARK_COUNT = 32  # the landmark values of a cell fill two cache lines
    LANDMARK_COUNT = 8  # the landmark distances of a node fill one cache line

cdef extern from *:
    # Likewise.
    const long MAX_BATCH_SIZE "64"  # states per batch of expansions
    const long BUCKET_COUNT "16"  # in the circular queue of canonical.py
    const long BUCKET_MASK "15"
    const long MAX_DIAGONAL_STEPS "32"  # per diagonal scan of jump point search
    const long QUEUE_LEVEL_COUNT "11"  # see bucket_queue.py

    # Fixed-point move lengths on 8-connected grids. Their ratio is a Pell approximation of √2, close enough that any
    # two paths which fit in memory compare as they do with √2.
    const int64_t STRAIGHT_LENGTH "((int64_t)1311738121)"
    const int64_t DIAGONAL_LENGTH "((int64_t)1855077841)"

    # Floating-point tolerances.
    const double ROUNDING_FACTOR "(1 + 1e-13)"  # sums of the same costs in another order differ by less
    const double KEY_TOLERANCE "1e-9"  # absolute, on the keys of canonical A*
    const double SHORTCUT_COST_FACTOR "(1 + 1e-11)"  # a line may cost this multiple of the subpath that it replaces
    const double IMPROVEMENT_FACTOR "(1 - 1e-12)"  # a shifted waypoint must lower the cost to this multiple
    # For ties between sources: two bounds relative to the distance, and a fraction of a move's cost.
    const double MIN_TIE_TOLERANCE "1e-14"
    const double MAX_TIE_TOLERANCE "1e-11"
    const double TIE_COST_FRACTION "1e-6"

    # Encodings, explained in the headers of frontier.py, pruning.py, hadlock.py and subgoals.py.
    const long long SOURCE_CODE "0x7FF0000000000001LL"  # greater than the code of the distance 0
    const long FLOAT32_INFINITY_BITS "0x7F800000"
    const long STRAIGHT_DIRECTIONS "0x55"
    const long WALL_MARK "0xFFFF"
    const long GENERATION_STEP "4"
    const long MAX_GENERATION "0xFFFC"
    const long WALL_NODE "(-2)"
    const long DIAGONAL_FIRST "(-1)"
    const long DIAGONAL_LAST "(-2)"

    # What operations subtract from `Search.work_budget`, in units of one expansion in a distance field.
    const long QUERY_WORK "4"
    const long HADLOCK_BATCH_WORK "16"
    const long JUMP_EXPANSION_WORK "8"
    const long ENDPOINT_WORK "16"
    const long ACCESS_EDGE_WORK "3"
    const long UPWARD_EXPANSION_WORK "12"
    const long EDGES_PER_WORK_UNIT "4"
    # The budget with which a batch of queries starts.
    const long CELLS_PER_INITIAL_WORK_UNIT "16"
    const long MIN_INITIAL_WORK "256"

    # Tobler's hiking function: the speed peaks at 6 km/h on a 5% descent.
    const double TOBLER_MIN_SECONDS_PER_METRE "0.6"
    const double TOBLER_FASTEST_GRADIENT "(-0.05)"
    const double TOBLER_DECAY_RATE "3.5"
    const double MAX_HIKING_SECONDS "1e100"  # a slower move is impassable

    # Dijkstra's algorithm and A*.
    const long MAX_BATCH_ARCS "2048"
    const long A_STAR_KEYS_PER_UNIT "4"  # buckets per minimum move cost; narrow buckets reduce re-expansions
    const long LANDMARK_KEYS_PER_UNIT "32"  # likewise, with landmarks
    const long EXPANSIONS_PER_ALLOWED_REPEAT "16"  # A* is abandoned if it re-expands states more often,
    const long BUCKET_LIMIT_DIVISOR "16"  # or if one bucket has more expansions than the state count over this,
    const long MIN_BUCKET_LIMIT "1024"  # plus this
    const double LANDMARK_ROUNDING_STEPS "2.0"  # bounds the error of two priorities from rounded landmark potentials
    const double MIN_LANDMARK_ESTIMATE_RATIO "16.0"  # landmarks need an estimate of this multiple of that error
    const long ROUND_SIZE_DIVISOR "32"  # a bidirectional round has the expansions so far, over this, per frontier
    const double WINDOW_GROWTH_FACTOR "1.5"  # adapts the range of distances in a round of a parallel field

    # Contraction. The weights of a node's importance are tuned on the Moving AI maps, and a factor of 2 changes little.
    const long SHORTCUT_WEIGHT "1024"
    const long DEPTH_WEIGHT "256"
    const long DEGREE_WEIGHT "16"
    const long REQUEUE_MARGIN "128"  # a node is requeued if its importance exceeds the next key by more
    const long SAMPLED_NEIGHBOR_COUNT "12"  # from this degree up, the shortcut count is estimated from a sample
    const long MAX_WITNESS_EXPANSIONS "20"
    const long WITNESS_HEURISTIC_DIVISOR "8"  # the witness search inflates its heuristic by one part in this many
    # What operations add to `ContractionHierarchy.work_done`, in units of one edge inspection.
    const long WITNESS_TEST_WORK "8"
    const long WITNESS_EDGE_WORK "6"
    const long WITNESS_EXPANSION_WORK "40"
