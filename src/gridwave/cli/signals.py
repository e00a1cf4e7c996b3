"""Signal handling that lets an interrupted command remove its temporary files."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_TERMINATION_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)
]


class SignalInterrupt(KeyboardInterrupt):
    """A termination signal was received."""

    def __init__(self, signal_number: int) -> None:
        self.signal = signal.Signals(signal_number)


@contextmanager
def unwind_on_signal() -> Iterator[None]:
    """Within the block, raise `SignalInterrupt` on a termination signal that has its default handler.

    Further signals are ignored until the block exits. Outside the main thread, no handler is installed.
    """
    signal_numbers = []
    if threading.current_thread() is threading.main_thread():
        signal_numbers = [number for number in _TERMINATION_SIGNALS if signal.getsignal(number) is signal.SIG_DFL]

    def handle_signal(signal_number: int, frame: object) -> None:
        for number in signal_numbers:  # a closing terminal sends a second signal, which must not abort the cleanup
            signal.signal(number, signal.SIG_IGN)
        raise SignalInterrupt(signal_number)

    for number in signal_numbers:
        signal.signal(number, handle_signal)
    try:
        yield
    finally:
        for number in signal_numbers:
            signal.signal(number, signal.SIG_DFL)
