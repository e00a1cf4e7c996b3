"""Extensions of click: parameter types, grouped help, and options bundled into dataclasses."""

import os
import re
from collections.abc import Callable
from dataclasses import fields
from functools import lru_cache, partial, wraps
from typing import Any, Literal

import click

type Callback = Callable[..., None]
type Decorator = Callable[[Any], Any]  # click's decorators take and return a callback or a command

_NUMBER_SEPARATOR = re.compile(r"\s*[,x×]\s*|\s+")


def split_numbers(text: str) -> list[str]:
    """Split a list such as "3,4", "(3 4)" or "3x4" into its items."""
    return _NUMBER_SEPARATOR.split(text.strip("()[] "))


def parse_floats(text: str) -> tuple[float, ...] | None:
    """Parse a list of numbers, or return None if `text` is not one."""
    try:
        return tuple(map(float, split_numbers(text.lower())))
    except ValueError:
        return None


@lru_cache
def is_point(text: str) -> bool:
    """Return whether `text` is a list of numbers, `:` and `end`."""
    return parse_floats(re.sub("(?i):|end", "0", text)) is not None


def get_suffix(file: str | None) -> str:
    """Return the last suffix of `file` in lower case, or ""."""
    return "" if file is None else os.path.splitext(file)[1].lower()


class FloatList(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "numbers"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> tuple[float, ...]:
        numbers = parse_floats(value)
        if numbers is None:
            self.fail(f"{value!r} is not a comma-separated list of numbers, such as 3,4.")
        return numbers


class SizeList(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "sizes"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, ...]:
        try:
            sizes = tuple(map(int, split_numbers(value)))
        except ValueError:
            self.fail(f"{value!r} is not a comma-separated list of integers, such as 3,4.")
        if min(sizes) < 1:
            self.fail(f"{value!r} has a size below 1.")
        return sizes


class ConnectivityType(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A number of neighbours, or a footprint as rows of 0 and 1."""

    name = "connectivity"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> int | list[list[int]]:
        if re.fullmatch(r"[01]+([/,][01]+)+", value):
            return [list(map(int, row)) for row in re.split("[/,]", value)]
        if not re.fullmatch(r"-?[0-9]{1,9}", value):
            self.fail(
                f"{value!r} is neither a number of neighbours, such as 4 or 8, nor a footprint, such as 110/111/011."
            )
        return int(value)


class NoDataType(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "no-data value"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> float | Literal["none"]:
        if value.lower() == "none":
            return "none"
        try:
            return float(value)
        except ValueError:
            self.fail(f"{value!r} is neither a number nor none.")


class _GroupedOption(click.Option):
    def __init__(self, *declarations: Any, group: str, **settings: Any) -> None:
        super().__init__(*declarations, **settings)
        self.group = group


class Command(click.Command):
    """A command whose help lists the options by group, after those that have none."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "group", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def create_option_group(title: str) -> Callable[..., Decorator]:
    """Return a variant of `click.option` for the options that --help lists under `title`."""
    return partial(click.option, cls=_GroupedOption, group=title)


def combine_decorators(*decorators: Decorator) -> Decorator:
    """Return one decorator that is equivalent to stacking `decorators` in this order."""

    def decorate(callback: Callback) -> Callback:
        for decorator in reversed(decorators):
            callback = decorator(callback)
        return callback

    return decorate


def extract_options[Options](options_class: type[Options], parameters: dict[str, object]) -> Options:
    """Move the parameters that are fields of a dataclass into an instance of it. Other fields keep their defaults."""
    names = [field.name for field in fields(options_class)]  # type: ignore[arg-type]
    return options_class(**{name: parameters.pop(name) for name in names if name in parameters})


def bundle_options(**options_classes: type) -> Decorator:
    """Pass options to a command as dataclasses. Each keyword names the command's parameter for one class."""

    def decorate(callback: Callback) -> Callback:
        @wraps(callback)
        def call_with_bundles(**parameters: object) -> None:
            bundles: dict[str, object] = {
                name: extract_options(cls, parameters) for name, cls in options_classes.items()
            }
            callback(**parameters, **bundles)

        return call_with_bundles

    return decorate
