"""Crosses each public function with each of its parameters, and with input dtypes and memory layouts.

The parameters come from the signatures, so a new parameter needs only an `Option` in one of the tuples below.
"""

import inspect
from annotationlib import Format
from dataclasses import KW_ONLY, dataclass
from operator import attrgetter

import gridwave as gw
from benchmarks.model import Snippet
from benchmarks.options.variant import DEFAULT_MAX_RATIO, Variant


@dataclass(frozen=True)
class Option:
    """A keyword argument.

    Attributes:
        context: The arguments that it requires, which the baseline also receives.
        is_weighted: Whether it needs a weighted search, so that its baseline has `cost`.
        work_factor: How many times as many moves or states it implies.
    """

    argument: str
    _: KW_ONLY
    context: str = ""
    is_weighted: bool = False
    work_factor: float = 1

    @property
    def parameter_name(self):
        return self.argument.partition("=")[0]


@dataclass(frozen=True)
class Function:
    """A public function's default call. In `template`, `{}` stands for the keyword arguments under test."""

    name: str
    template: str
    _: KW_ONLY
    options: tuple[Option, ...]
    input_name: str | None = None  # the variable whose dtype and layout vary
    setup: str = ""


SHARED_OPTIONS = tuple(
    map(Option, ("connectivity=8", "wrap=True", "wrap=(False, True)", "workers=1", "spacing=0.5", "spacing=(1, 2.5)"))
)
REGION_OPTIONS = (
    *SHARED_OPTIONS,
    Option("by_value=True"),
    Option("labelled=True"),
    Option("background=1"),
    Option("background=None", context="by_value=True"),
    Option("min_cells=30"),
    Option("max_cells=500"),
    Option("min_size=30", context="spacing=0.5"),
    Option("max_size=500", context="spacing=0.5"),
    Option("largest=3"),
    Option("on_border=False"),
    Option("touching=seed_point"),
    Option("touching=seeds > 0"),
    Option("touches_missing=False"),
    Option("spanning=0"),
    Option("out=np.empty(mask.shape, np.int32)"),
    Option("intensity=intensity"),
    Option("shape=True"),
    Option("percentiles=(50, 95)", context="intensity=intensity"),
    Option("convex_hull=True"),
    Option("euler_number=True"),
    Option("limit=5"),
    Option("dtype=np.float32"),
    Option("tolerance=0.5"),
    Option("within=mask | (seeds > 0)"),
    Option("over=intensity"),
    Option("min_depth=3"),
)
MAZE_OPTIONS = (
    *SHARED_OPTIONS,
    Option("connectivity=16", is_weighted=True, work_factor=4),
    Option("connectivity=32", is_weighted=True, work_factor=8),
    Option("corners='graze'", context="connectivity=8"),
    Option("corners='squeeze'", context="connectivity=8"),
    Option("metric='steps'", context="connectivity=8"),
    Option("spacing=(1, 2.5)", context="connectivity=8"),
    Option("wrap=True", context="connectivity=8"),
    Option("radius=1.5"),
    Option("cost=costs"),
    Option("cost_at='both'", context="cost=costs"),
    Option("height=elevation", is_weighted=True),
    Option("effort='hiking'", context="height=elevation"),
    Option("max_climb=2", context="height=elevation"),
    Option("allowed={(0, 1): lanes}", is_weighted=True),
    Option("turn_cost=2.5", is_weighted=True, work_factor=4),
    Option("links={(points[2], points[3]): 5}", is_weighted=True),
)
QUERY_OPTIONS = (
    Option("closest=True"),
    Option("facing=(0, 1)"),
    Option("limit=50"),
    Option("dtype=np.float32"),
    Option("dtype=np.int32"),
    Option("inward=True"),
    Option("initial=costs"),
    Option("include_walls=True"),
)
DRAW_OPTIONS = tuple(map(Option, ("labels=labels", "distance=intensity", "path=path", "caption='title'")))
DRAW_SETUP = "path = gw.shortest_path(np.ones_like(mask), (0, 0), np.subtract(mask.shape, 1))"
TEXT_OPTIONS = Option("header=False"), Option("layers=True")
TEXT_SETUP = r"text = '\n'.join(map(''.join, np.where(mask, '#', '.').tolist()))"

# The templates of the region functions, and their input variables.
REGION_CALLS = {
    "label": ("gw.label(mask, {})", "mask"),
    "count": ("gw.count(mask, {})", "mask"),
    "measure": ("gw.measure(mask, {})", "mask"),
    "keep": ("gw.keep(mask, **dict(min_cells=10) | dict({}))", "mask"),
    "fill_holes": ("gw.fill_holes(mask, {})", "mask"),
    "flood": ("gw.flood(mask, seed_point, {})", "mask"),
    "clearance": ("gw.clearance(mask, {})", "mask"),
    "compute_thickness": ("gw.compute_thickness(mask, {})", "mask"),
    "split": ("gw.split(mask, {})", "mask"),
    "outlines": ("gw.outlines(mask, {})", "mask"),
    "grow": ("gw.grow(seeds, {})", "seeds"),
    "sieve": ("gw.sieve(classes, **dict(min_cells=10) | dict({}))", "classes"),
    "measure_overlap": ("gw.measure_overlap(labels, shifted_labels, {})", "labels"),
    "measure_contacts": ("gw.measure_contacts(many_classes, {})", "many_classes"),
}
ONE_OFF_CALLS = {
    "Maze": "gw.Maze(passable, {})",
    "shortest_path": "[gw.shortest_path(passable, *pair, {}) for pair in pairs]",
    "distance": "gw.distance(passable, points[0], {})",
}
METHOD_CALLS = {
    "shortest_path": "[maze.shortest_path(*pair, {}) for pair in pairs]",
    "lengths": "maze.lengths(points[:8], points[8:], {})",
    "distance": "maze.distance(points[0], {})",
    "distance_table": "maze.distance_table(points[:4], {})",
    "distance_matrix": "maze.distance_matrix(points[:6], {})",
    "nearest": "maze.nearest(points, {})",
    "flow": "maze.flow(points[0], {})",
    "visible": "maze.visible(points[:8], points[8:], {})",
    "smooth": "[maze.smooth(path, {}) for path in paths]",
    "compute_field_of_view": "maze.compute_field_of_view(points[0], {})",
    "update_cells": "[maze.update_cells(points[0], is_open=is_open, {}) for is_open in (False, True)]",
}
METHOD_SETUPS = {"smooth": "paths = [maze.shortest_path(*pair) for pair in pairs]"}
FUNCTIONS = [
    *(
        Function(name, template, options=REGION_OPTIONS, input_name=input_name)
        for name, (template, input_name) in REGION_CALLS.items()
    ),
    *(
        Function(name, template, options=MAZE_OPTIONS + QUERY_OPTIONS, input_name="passable")
        for name, template in ONE_OFF_CALLS.items()
    ),
    *(
        Function(f"Maze.{name}", template, options=QUERY_OPTIONS, setup="maze = gw.Maze(passable)")
        for name, template in METHOD_CALLS.items()
    ),
    Function("parse", "gw.parse(text, {})", options=TEXT_OPTIONS, setup=TEXT_SETUP),
    Function("read", "gw.read(io.StringIO(text), {})", options=TEXT_OPTIONS, setup=f"import io; {TEXT_SETUP}"),
    Function("draw", "gw.draw(mask, {})", options=DRAW_OPTIONS, input_name="mask", setup=DRAW_SETUP),
]

DTYPES = "uint8", "int16", "uint16", "int32", "int64", "uint64", "float16", "float32", "float64", ">u2"
CONVERSIONS = {f"dtype {dtype}": f"{{0}}.astype({dtype!r})" for dtype in DTYPES} | {
    "Fortran order": "np.asfortranarray({0})",
    "strided view": "np.repeat({0}, 2, axis=1)[:, ::2]",
    "reversed view": "{0}[::-1, ::-1].copy()[::-1, ::-1]",
    "masked array": "np.ma.masked_array({0}, np.eye(*{0}.shape, k={0}.shape[1] - 2, dtype=bool))",
    "Grid": "gw.Grid({0})",
}
# Calls whose secondary array also varies in dtype and layout, and that variable's name.
SECONDARY_INPUT_CALLS = {
    "measure(intensity=)": ("gw.measure(mask, intensity=intensity)", "intensity", "intensity = 100 * intensity"),
    "grow(over=)": ("gw.grow(seeds, over=intensity)", "intensity", "intensity = np.floor(100 * intensity)"),
    "distance(cost=)": ("gw.distance(passable, points[0], cost=costs)", "costs", "costs = np.floor(costs)"),
    "distance(height=)": (
        "gw.distance(passable, points[0], height=elevation)",
        "elevation",
        "elevation = elevation // 1",
    ),
}
FILE_SUFFIXES = ".asc", ".txt", ".csv", ".png", ".tif", ".nii.gz", ".nrrd", ".zarr"
MAX_FORMAT_RATIO = 100  # the baseline, .npy, is a memory copy


def get_parameters(function_name):
    """Return the parameters of a public function or method; None if this build of gridwave lacks it."""
    try:
        function = attrgetter(function_name)(gw)
    except AttributeError:
        return None
    return inspect.signature(function, annotation_format=Format.STRING).parameters


def join_arguments(*arguments):
    return ", ".join(argument for argument in arguments if argument)


def iter_option_variants(name, options, make_snippet):
    """`make_snippet` takes the text of the keyword arguments."""
    for option in options:
        arguments = join_arguments(option.context, option.argument)
        yield Variant(
            name=f"{name}: {arguments}",
            snippet=make_snippet(arguments),
            baseline=make_snippet("cost=costs" if option.is_weighted else option.context),
            max_ratio=DEFAULT_MAX_RATIO * option.work_factor,
        )


def iter_conversion_variants(name, expression, input_name, *, setup=""):
    """The baseline converts the input back to its default dtype and layout, and then makes the default call."""
    restored_input = "np.ascontiguousarray(converted, dtype)"
    for conversion_name, conversion in CONVERSIONS.items():
        conversion_setup = (
            f"{setup}\ndtype = {input_name}.dtype\n{input_name} = converted = {conversion.format(input_name)}"
        )
        yield Variant(
            name=f"{name}: {conversion_name}",
            snippet=Snippet(expression, setup=conversion_setup),
            baseline=Snippet(f"[{expression} for {input_name} in [{restored_input}]]", setup=conversion_setup),
        )


def select_options(options, parameters):
    """Return the options for which `parameters` contains both the argument and its context."""
    return [
        option
        for option in options
        if option.parameter_name in parameters and (not option.context or option.context.split("=")[0] in parameters)
    ]


def iter_function_variants(function):
    parameters = get_parameters(function.name)
    if parameters is None:
        return
    yield from iter_option_variants(
        function.name,
        select_options(function.options, parameters),
        lambda arguments: Snippet(function.template.format(arguments), setup=function.setup),
    )
    if function.input_name:
        yield from iter_conversion_variants(
            function.name, function.template.format(""), function.input_name, setup=function.setup
        )


def iter_constructor_variants(method_name):
    """Cross a query method with the options of the maze, whose construction is not timed."""

    def make_snippet(arguments):
        setup = f"maze = gw.Maze(passable, {arguments})\n{METHOD_SETUPS.get(method_name, '')}"
        return Snippet(METHOD_CALLS[method_name].format(""), setup=setup)

    if get_parameters(f"Maze.{method_name}") is not None:
        options = select_options(MAZE_OPTIONS, get_parameters("Maze"))
        yield from iter_option_variants(f"Maze.{method_name}", options, make_snippet)


def iter_file_variants():
    def make_write_snippet(suffix):
        return Snippet(f"gw.write(directory / 'classes{suffix}', classes)")

    def make_read_snippet(suffix):
        expression = f"np.asarray(gw.read(directory / 'classes{suffix}').values)"
        return Snippet(expression, setup=make_write_snippet(suffix).expression)

    for name, make_snippet in (("write", make_write_snippet), ("read", make_read_snippet)):
        for suffix in FILE_SUFFIXES:
            yield Variant(
                name=f"{name}: {suffix}",
                snippet=make_snippet(suffix),
                baseline=make_snippet(".npy"),
                max_ratio=MAX_FORMAT_RATIO,
            )


def iter_parse_variants():
    def make_snippet(separator, symbols):
        rows = f"np.where(mask, *{symbols!r}).tolist()"
        return Snippet("gw.parse(text)", setup=f"text = '\\n'.join(map({separator!r}.join, {rows}))")

    for name, separator, symbols in (("spaces", " ", "10"), ("commas", ",", "10"), ("non-ASCII", "", "█·")):
        yield Variant(name=f"parse: {name}", snippet=make_snippet(separator, symbols), baseline=make_snippet("", "#."))


def iter_variants():
    for function in FUNCTIONS:
        yield from iter_function_variants(function)
    for name, (expression, input_name, setup) in SECONDARY_INPUT_CALLS.items():
        yield from iter_conversion_variants(name, expression, input_name, setup=setup)
    for method_name in METHOD_CALLS:
        yield from iter_constructor_variants(method_name)
    yield from iter_option_variants(
        "Maze.prepare",
        select_options(MAZE_OPTIONS, get_parameters("Maze")),
        lambda arguments: Snippet(f"gw.Maze(passable, {arguments}).prepare()"),
    )
    yield from iter_file_variants()
    yield from iter_parse_variants()


def list_uncovered_names():
    """Return the public functions and the optional parameters that no variant exercises."""
    arguments_by_function = {}
    for variant in iter_variants():
        function_name = variant.name.partition(":")[0]
        arguments_by_function.setdefault(function_name, []).append(variant.snippet.expression)
    function_names = [name for name in gw.__all__ if inspect.isfunction(getattr(gw, name))]
    method_names = [f"Maze.{name}" for name, _ in inspect.getmembers(gw.Maze, inspect.isfunction) if name[0] != "_"]
    uncovered_names = []
    for function_name in (*function_names, "Maze", *method_names):
        if function_name not in arguments_by_function:
            uncovered_names.append(function_name)
            continue
        source = " ".join(arguments_by_function[function_name])
        uncovered_names += [
            f"{function_name}({name}=)"
            for name, parameter in get_parameters(function_name).items()
            if parameter.default is not parameter.empty and name != "open_cells" and f"{name}=" not in source
        ]
    return uncovered_names
