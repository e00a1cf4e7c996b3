"""Progress bars on standard error, and the Dask scheduler that processes chunks."""

import sys
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import ExitStack, contextmanager
from functools import partial
lazy from importlib.util import find_spec

lazy import dask
lazy from dask.callbacks import Callback
lazy from distributed import Client
lazy from rich.console import Console
lazy from rich.progress import Progress

import gridwave as gw
from gridwave.cli.options import InputOptions
from gridwave.cli.signals import unwind_on_signal

CONNECT_TIMEOUT_SECONDS = 10


def track_files[File](files: Sequence[File]) -> Iterable[File]:
    """Yield `files`, with a progress bar if there are several and standard error is a terminal."""
    if len(files) == 1 or not sys.stderr.isatty():
        yield from files
        return
    with _create_progress() as progress:
        yield from progress.track(files, description="files")


@contextmanager
def use_scheduler(grid: gw.Grid, options: InputOptions) -> Iterator[None]:
    """Run the computations on a chunked grid on the selected scheduler, with a progress bar for each pass."""
    if not grid.is_chunked and not options.requests_chunks:
        yield
        return

    if find_spec("distributed" if options.scheduler else "dask") is None:
        raise gw.GridError(
            '--chunks and --scheduler need the extra "dask". '
            'In gridwave\'s source directory, run: pip install ".[dask]"'
        )
    with ExitStack() as stack:
        stack.enter_context(unwind_on_signal())
        progress = _create_progress()
        if not progress.disable:  # older versions of rich print a line when they stop, even if disabled
            stack.enter_context(progress)
        if options.scheduler:
            client = stack.enter_context(_connect_client(options.scheduler))
            stack.enter_context(dask.config.set(scheduler=partial(_compute_on_cluster, client, progress)))
        else:
            stack.enter_context(dask.config.set(num_workers=options.workers))
            stack.enter_context(Callback(start=partial(_start_bar, progress), posttask=partial(_advance_bar, progress)))
        try:
            yield
        except gw.GridError, MemoryError, OSError:
            raise
        except Exception as error:  # a codec or a worker may raise any exception
            raise gw.GridError(f"a chunk could not be processed; the file may be damaged ({error!r})") from None


def _create_progress() -> Progress:
    return Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=False, disable=not sys.stderr.isatty()
    )


def _start_bar(progress: Progress, graph: Sized) -> None:
    progress.add_task("chunks", total=len(graph))


def _advance_bar(progress: Progress, *task_details: object) -> None:
    progress.advance(progress.task_ids[-1])


def _connect_client(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise gw.GridError(f"no Dask scheduler answers at {address} ({error})") from None


def _compute_on_cluster(client: Client, progress: Progress, graph: object, keys: object, **settings: object) -> object:
    """Compute `keys` with an indeterminate progress bar, since a client is notified only of the final tasks."""
    task_id = progress.add_task("chunks, on the cluster", total=None)
    results = client.get(graph, keys)
    progress.update(task_id, completed=1, total=1)
    return results
