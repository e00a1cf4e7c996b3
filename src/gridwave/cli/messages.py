"""Notes and errors on standard error. The library's parameter names are translated to the command's options."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import click

import gridwave as gw

ERROR_EXIT_STATUS = 2

# `name` or `name=value`
_PARAMETER = re.compile(r"`(?P<name>[a-z_]+)(?:=(?P<value>[^`]+))?`")
# A parameter in a list, with the conjunction before or after it.
_LISTED_PARAMETERS = (
    re.compile(rf"(?<=`)(?:,? and|,? or(?: pass)?|,) {_PARAMETER.pattern}"),
    re.compile(rf"{_PARAMETER.pattern}(?:,? and|,? or|,) (?=`)"),
)
_SENTENCE_BOUNDARY = re.compile(r"(?<=\.) (?=[A-Z])")

# Parameters that stand for an option of another name, in order of preference.
_OPTION_ALIASES = {
    "seed": ("start",),
    "sources": ("start",),
    "source": ("start",),
    "starts": ("start",),
    "goals": ("goal",),
    "start": ("seed",),
    "allowed": ("one_way",),
}
_ENDPOINT_NOUNS = {"start": "the start", "goal": "the goal"}

_collected_notes: ContextVar[list[str] | None] = ContextVar("collected_notes", default=None)


def print_note(message: str | None) -> None:
    """Print `message`, if there is one, on standard error; or add it to the list of `collect_notes`."""
    if not message:
        return
    if (notes := _collected_notes.get()) is not None:
        if message not in notes:
            notes.append(message)
        return
    root = click.get_current_context().find_root()
    if isinstance(root.command, click.Group) and root.invoked_subcommand:
        message = translate_message(message, root.command.commands[root.invoked_subcommand])
    # File names and symbols may contain control characters, which a terminal would execute.
    click.echo("".join(char if char.isprintable() else ascii(char)[1:-1] for char in message), err=True)


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """Collect the distinct notes instead of printing them, so that the caller can name their source."""
    notes: list[str] = []
    with _collected_notes.set(notes):
        yield notes


def prefix_error(error: gw.GridError, file: str) -> gw.GridError:
    """Return `error` with the name of `file` before its message."""
    name = "standard input" if file == "-" else file
    return gw.GridError(f"{name}: {error}", parameter=error.parameter)


def format_count(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def translate_message(message: str, command: click.Command) -> str:
    """Replace the backticked parameters in `message` by options, and omit advice that `command` cannot follow."""
    if "`" not in message:
        return message
    options = {option.name: option for option in command.params if isinstance(option, click.Option)}

    def find_option(match: re.Match[str]) -> click.Option | None:
        names = (match["name"], *_OPTION_ALIASES.get(match["name"], ()))
        return next((options[name] for name in names if name in options), None)

    def is_applicable(sentence: str) -> bool:
        matches = list(_PARAMETER.finditer(sentence))
        return not matches or any(map(find_option, matches))

    def format_parameter(match: re.Match[str]) -> str:
        option = find_option(match)
        return _format_option(option, match["value"]) if option else _ENDPOINT_NOUNS.get(match["name"], match[0])

    cause, *advice = _SENTENCE_BOUNDARY.split(message)
    message = " ".join([cause, *filter(is_applicable, advice)])
    for pattern in _LISTED_PARAMETERS:
        message = pattern.sub(lambda match: match[0] if find_option(match) else "", message)
    return _PARAMETER.sub(format_parameter, message)


def _format_option(option: click.Option, value: str | None) -> str:
    """Return the command-line form of a keyword argument, whose `value` is Python source text or None."""
    flag = option.opts[0]
    if value == "False" and option.secondary_opts:
        return option.secondary_opts[0]
    if value is None or option.is_flag:
        return flag
    if value == "None":
        return f"{flag} none"
    return f"{flag} {re.sub(r'''^["'(\[]|["')\]]$''', '', value).replace(', ', ',')}"
