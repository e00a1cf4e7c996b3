"""The exception for invalid input, and helpers that build its messages."""

from collections.abc import Iterator
from contextlib import contextmanager


class GridError(ValueError):
    """The exception raised for an invalid argument or an unreadable file.

    It is a subclass of `ValueError`. The message states the cause and, where there is one, the remedy.

    Parameters
    ----------
    *args : object
        The message, as for `ValueError`.
    parameter : str, optional
        The name of the parameter that caused the error.

    Attributes
    ----------
    parameter : str or None
        The name of the parameter that caused the error, or None if the error is not attributed to a single one.

    Notes
    -----
    Pickling preserves the message and `parameter`, so both are available for errors raised in worker processes.

    Examples
    --------
    >>> try:
    ...     gw.count([[1, 0]], connectivity=5)
    ... except gw.GridError as error:
    ...     print(error.parameter)
    connectivity
    """

    __module__ = "gridwave"

    def __init__(self, *args: object, parameter: str | None = None) -> None:
        super().__init__(*args)
        self.parameter = parameter


def make_argument_error(name: str, problem: str) -> GridError:
    """Return the error "`name` problem". `name` is a parameter name, or a description such as "the grid"."""
    parameter = name.strip("`")
    if parameter.isidentifier():
        return GridError(f"`{parameter}` {problem}", parameter=parameter)
    return GridError(f"{name} {problem}")


@contextmanager
def require_extra(extra: str, feature: str) -> Iterator[None]:
    """Convert an `ImportError` in the block to a `GridError` that names the `extra` to install for `feature`."""
    try:
        yield
    except ImportError as error:
        raise GridError(
            f'{feature} needs the extra "{extra}" ({error}). '
            f'In gridwave\'s source directory, run: pip install ".[{extra}]"'
        ) from None


def escape_control_characters(text: str) -> str:
    """Replace non-printable characters with escape sequences, so that a terminal does not interpret them."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
