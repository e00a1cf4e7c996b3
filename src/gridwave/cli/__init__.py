"""The command line. It parses options, calls the names that `gridwave` exports, and prints."""

import gc
import os
import signal
import sys
from contextlib import suppress

lazy from gridwave.cli.app import app

# A short command spends most of its time importing, which frequent garbage collection slows down.
GC_THRESHOLD = 100_000


def main() -> None:
    """Run the `gridwave` command and exit."""
    # gridwave does no linear algebra, and the threads that OpenBLAS starts would compete with its own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a kernel cannot be interrupted, but the process can

    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
    try:
        app(prog_name="gridwave", windows_expand_args=False)  # patterns are paired, so click must not expand them
    except SystemExit as exit_request:
        # Interpreter finalization takes a tenth of a short command. Only Dask and profilers need it.
        needs_finalization = "dask" in sys.modules or sys.gettrace() or sys.getprofile()
        if isinstance(exit_request.code, int) and not needs_finalization:
            with suppress(OSError, AttributeError):
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(exit_request.code)
        raise
