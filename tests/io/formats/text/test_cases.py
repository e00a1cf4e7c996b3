"""Multiple test cases, layers, and size lines that may be data."""

import numpy as np
import pytest
from hypothesis import given, settings
from strategies import RANDOM_GENERATORS, choose

import gridwave as gw
from gridwave import GridError
from gridwave.io.formats.text.parsing import parse_grids


def parse_to_lists(text, **options):
    return [
        np.vectorize(chr)(case.values).tolist() if case.is_symbolic else case.values.tolist()
        for case in parse_grids(text, **options)
    ]


@settings(max_examples=400)
@given(RANDOM_GENERATORS)
def test_cases_round_trip_in_every_syntax(rng):
    alphabet, separator = choose(
        rng, [("01", ""), ("01", " "), ([0, 7, 12], " "), ([0, 3], ","), (".#", ""), (".@*", "")]
    )
    size_length, is_reversed, layer_separator = choose(rng, [1, 2, 2, 3]), rng.random() < 0.5, choose(rng, ["", "\n"])
    lines, expected = [], []
    for _ in range(rng.integers(2, 5)):
        size = rng.integers(1, 6, size_length).tolist()
        size[-1] += 0 if expected else 3  # Rows as wide as the size line are ambiguous.
        if size_length == 3 and size[0] == size[-1]:
            size[0] += 1
        cells = rng.choice(list(alphabet), size * 2 if size_length == 1 else size)
        cells.flat[0] = alphabet[0]
        lines.append(" ".join(map(str, size[::-1] if is_reversed else size)))
        for layer in cells.reshape(-1, *cells.shape[-2:]):
            lines.append("\n".join(separator.join(map(str, row)) for row in layer) + layer_separator)
        expected.append((cells.astype(int) if alphabet[0] in (0, "0") else cells).tolist())
    case_count_line, terminator = choose(rng, [("", ""), (f"{len(expected)}\n", ""), ("", "\n" + "0 " * size_length)])
    assert parse_to_lists(case_count_line + "\n".join(lines) + terminator) == expected


def test_cases_with_spaces_as_passable_cells():
    assert parse_to_lists("2 4\n#S #\n# E\n2 5\n#  S#\n#E  #\n") == [
        [list("#S #"), list("# E ")],
        [list("#  S#"), list("#E  #")],
    ]


def test_each_case_on_one_line():
    assert parse_to_lists("2\n2 3\n1 0 0 0 1 1\n2 2\n1 0 0 1\n") == [[[1, 0, 0], [0, 1, 1]], [[1, 0], [0, 1]]]


@pytest.mark.parametrize(
    "case",
    [
        "2 3\n..#\n...\n0 0 1 2\n",
        "2 3\n..#\n...\n0 0\n1 2\n",
        "2 3\n0 0\n1 2\n..#\n...\n",
        "2 3\n001\n000\n0 0 1 2\n",
        "2 3\n0 0 1\n0 0 0\n0 0\n1 2\n",
        "2 3\n0 0 1 2\n0 0 1\n0 0 0\n",
        "2 3\n. . #\n# # #\n0 0 1 2\n",
    ],
)
@pytest.mark.parametrize("case_count", [1, 3])
def test_each_case_has_its_coordinates(case, case_count):
    assert [(parsed.values.shape, parsed.endpoints) for parsed in parse_grids(case * case_count)] == [
        ((2, 3), (0, 0, 1, 2))
    ] * case_count


@pytest.mark.parametrize(
    ("text", "options", "shape"),
    [
        ("2 2 4\n1 0 0 1\n0 0 0 0\n1 1 1 1\n0 0 0 1\n", {}, (2, 2, 4)),
        ("4 3 1\n1 0 0 1\n0 0 0 0\n1 1 1 1\n", {}, (1, 3, 4)),
        ("3 4 2\n" + "....\n....\n....\n\n" * 2, {}, (2, 3, 4)),
        ("2 1 4\nS...\n\n...E\n", {"layers": False}, (2, 4)),
        ("2 1 3\n1 0 0\n0 0 1\n", {}, (3, 3)),
        ("2 1 3\n1 0 0\n0 0 1\n", {"layers": True}, (2, 1, 3)),
        ("1 0\n0 1\n\n1 1\n0 0\n", {"layers": True}, (2, 2, 2)),
        ("1,0,1\n0,1,1\n,,\n1,1,1\n0,0,1\n", {"layers": True}, (2, 2, 3)),
        ("#.\n..\n\n\n..\n.#\n", {"layers": False}, (4, 2)),
        ("4 3\n#..\n...\n\n...\n..#\n", {}, (4, 3)),
        ("#.\n..\n\n..\n", {}, (3, 2)),
        ("1 4\n0 0\n3 3\n", {"header": True}, (1, 4)),
        ("1 4\n0 0\n3 3\n", {"header": False}, (3, 2)),
        ("7 9\n0 0\n3 3\n", {"header": True}, (2, 2)),
        ("2 2\n0 1\n1 0\n0 0\n", {"header": True}, (2, 2)),
        ("2 2\n0 1\n1 0\n0 0\n", {"header": False}, (4, 2)),
    ],
)
def test_size_line_and_options_determine_the_shape(text, options, shape):
    assert [case.values.shape for case in parse_grids(text, **options)] == [shape]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1 4\n0 0\n3 3\n", {}, "`header=True` or `header=False`"),
        ("2 2\n0 1\n1 0\n0 0\n", {}, "`header=True` or `header=False`"),
        ("Two floors\n\n1 0 1\n0 1 1\n\n1 1 1\n0 0 1\n", {}, "`layers=True` or `layers=False`"),
        ("#.\n..\n\n..\n", {"layers": True}, "layer at line 4 has 1 rows"),
        ("3\n1 3\n#..\n1 3\n..#\n", {}, "declares 3 cases, but 2"),
        ("1 3\n#..\n1 3\n..#\n2 3\n...\n", {}, "line 5 should be the size of case 3"),
        ("1 3\n#..\n3 3\n..#\n.#\n...\n", {}, "line 5 has 2 cells"),
        ("1 3\n1 0 1\n2 3\n1 O 1\n1 1 1\n", {}, "line 4: 'O'"),
        ("2 2 4\nS...\n....\n\n...E\n", {}, "line 1"),
        ("4 4 5\nS.X.\n..X.\n..XD\n....\n0 0 0\n", {}, "line 1 has numbers"),
        ("3 4 7\nS...\n....\n...E\n", {}, "line 1"),
    ],
)
def test_errors_name_the_cause(text, options, message):
    with pytest.raises(GridError, match=message):
        parse_grids(text, **options)


@pytest.mark.parametrize("comment", ["// exported on Monday", "# the second example\n# (of two)"])
def test_comments_above_lists_are_ignored(comment):
    assert gw.parse(f"{comment}\ngrid = [[1, 0, 1], [0, 0, 1]]\n").values.tolist() == [[1, 0, 1], [0, 0, 1]]
