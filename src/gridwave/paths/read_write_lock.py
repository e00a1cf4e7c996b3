"""A readers-writer lock whose read side is cheap enough for queries that take microseconds."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ReadWriteLock:
    """Use `with lock` to read, and `with lock.acquire_exclusive()` to write. It is not reentrant.

    A waiting writer blocks new readers, so it cannot starve.
    """

    __slots__ = ("_mutex", "_reader_exited", "_readers")

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._readers: list[None] = []  # an atomic counter
        self._reader_exited: threading.Event | None = None  # exists while a writer waits

    def __enter__(self) -> None:
        with self._mutex:
            self._readers.append(None)

    def __exit__(self, exception_type: object, exception: object, traceback: object) -> None:
        self._readers.pop()
        if (event := self._reader_exited) is not None:
            event.set()

    @contextmanager
    def acquire_exclusive(self) -> Iterator[None]:
        """Wait for the current readers, and exclude all other threads."""
        with self._mutex:
            self._reader_exited = event = threading.Event()
            while self._readers:
                event.wait()
                event.clear()
            self._reader_exited = None
            yield
