"""Each supported text syntax parses to the expected grid, and invalid text raises an error that names the cause."""

import io
import json

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from numpy.testing import assert_array_equal
from strategies import RANDOM_GENERATORS, choose

import gridwave as gw
from gridwave.io.formats.text import parsing
from gridwave.io.formats.text.writing import write_text
from gridwave.io.reading import read_text

GRID = [[1, 0, 2], [0, 0, 1]]
NAN = float("nan")


def read_grid(content, encoding="utf-8", **options):
    return gw.read(io.TextIOWrapper(io.BytesIO(content.encode(encoding)), "utf-8"), **options)


def parse_single_case(content, **options):
    [case] = parsing.parse_grids(content, **options)
    return case


def parse_numbers(content, **options):
    grid = read_grid(content, **options)
    assert grid.kind == "numbers"
    return np.ma.filled(grid.values.astype(float), NAN)


def parse_symbols(content, **options):
    case = parse_single_case(content, **options)
    assert case.is_symbolic
    return ["".join(map(chr, row)) for row in case.values.tolist()]


@pytest.mark.parametrize(
    "content",
    [
        "1 0 2\r0 0 1",
        "by plot\n1 0 2\n\v\n0 0 1\n",
        "  1   0 2\n\t0\t 0  1\t\n",
        "1, 0, 2,\n0, 0, 1\n",
        "1\t\t0\t2\n0\t0\t1\n",
        "1\t0\t2\t\n0\t0\t1\t\n",
        "1 0 2;\n0 0 1;\n",
        "1,0,2,,\n0,0,1,,\n,,,,\n",
        "1\xa00\xa02\n0 0 1\n",
        "102\n\n001\n",
        "```csv\n1,0,2\n0,0,1\n```\n",
        "1 0 2\n\n\n0 0 1\n",
        "2,3\n1,0,2\n0,0,1\n",
        "2,3,\n1,0,2\n0,0,1\n",
        "2 3\n1 0\n2 0\n0\n1\n",
        "2 3\n1\n0\n2\n0\n0\n1\n",
        "2 3\n102001\n",
        "Survey 2024\n2 3\n1 0 2\n0 0 1\n",
        "Plot survey, May 2024,\n,,\na,b,c\n1,0,2\n0,0,1\n",
        "Survey\n102\n001\n",
        "A B C\n1 0 2\n0 0 1\n",
        "A,B,E\n1,0,2\n0,0,1\n",
        "col 1,col 2,col 3\n1,0,2\n0,0,1\n",
        "sep=;\n1;0;2\n0;0;1\n",
        "# made with 3 columns\n1 0 2\n0 0 1\n",
        "Counts\n------\n1 0 2\n0 0 1\n",
        '"","V1","V2","V3"\n"1",1,0,2\n"2",0,0,1\n',
        '"V1" "V2" "V3"\n"1" 1 0 2\n"2" 0 0 1\n',
        ",a,b,c\nnorth,1,0,2\nsouth,0,0,1\n",
        "\t0\t1\t2\n0\t1\t0\t2\n1\t0\t0\t1\n",
        "   0  1  2\n0  1  0  2\n1  0  0  1\n",
        "+1 -0 2.\n.0 0e0 1.0E+00\n",
        "TRUE,FALSE,2\nFalse,false,True\n",
        '"1,0","0,0","2,0"\n"0,0","0,0","1,0"\n',
        "1,0\t0,0\t2,0\n0,0\t0,0\t1,0\n",
        "ncols 3\nnrows 2\nxllcorner 5.5\nyllcorner 0\ncellsize 30\n1 0 2 0\n0 1\n",
        "[[1, 0, 2.0],\n [false, 0, true]]",
        '["102", "001"]',
        "Input: grid = [\n  ['1', '0', '2'],\n  [False, 0, True],\n]\n",
        "[[1. 0. 2.]\n [0. 0. 1.]]\n",
        "np.array([[1, 0, 2],\n       [0, 0, 1]], dtype=uint8)\n",
        "int grid[2][3] = {{1, 0, 2}, {0, 0, 1}};\n",
        "[1,0,2],\n[0,0,1]\n",
        "1 0 2 # top row\n0 0 1\n",
        "1 0 2 # top\n0 0 1 # end\n",
        "1,0,2 # a, b; c\n0,0,1,# 2 more\n",
        "2 3 # rows and columns\n102 #top\n001\n",
        "1\n2 3\n1 0 2\n0 0 1\n",
        "3 2\n102\n001\n0 0\n",
    ],
)
def test_equivalent_table_syntaxes(content):
    assert_array_equal(parse_numbers(content), GRID)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,,2\nNaN,n/a,1\n", [[1, NAN, 2], [NAN, NAN, 1]]),
        (",0,1\n1,0,1\n1,1,\n", [[NAN, 0, 1], [1, 0, 1], [1, 1, NAN]]),
        ("1,1\n,\n1,0\n", [[1, 1], [NAN, NAN], [1, 0]]),
        ("1\t\t1\n\t\t\n\t1\t\n", [[1, NAN, 1], [NAN] * 3, [NAN, 1, NAN]]),
        ("1,1,\n1,,1\n", [[1, 1, NAN], [1, NAN, 1]]),
        ("ncols 2\nnrows 2\nNODATA_value -9999\n1 -9999\n3 4\n", [[1, NAN], [3, 4]]),
        ("[[1, null], [0, 1]]", [[1, NAN], [0, 1]]),
        ("1 1\n0 1\n1 0\n", [[1, 1], [0, 1], [1, 0]]),
        ("2 2\n0 1\n1 0\n", [[0, 1], [1, 0]]),
        ("1 0\n", [[1, 0]]),
        ("#DIV/0!,#N/A,1\n0,None,#VALUE!\n", [[NAN, NAN, 1], [0, NAN, NAN]]),
        ("#N/A,1,,\n0,1,1,1\n", [[NAN, 1, NAN, NAN], [0, 1, 1, 1]]),
        ("None None\n0 1\n", [[NAN, NAN], [0, 1]]),
        ("1 #N/A 1 # note\n0 0 1\n", [[1, NAN, 1], [0, 0, 1]]),
        ("2\n01\n10\n", [[0, 1], [1, 0]]),
        ("1 2 3\n1 0 2\n0 0 1\n", [[1, 2, 3], *GRID]),
        ("1 0 1 1\n", [[1, 0, 1, 1]]),
        ("a b c d\n1 0 1 1\n", [[1, 0, 1, 1]]),
        ("7\n", [[7]]),
        ("1\n0\n1\n", [[1], [0], [1]]),
        ("2 1\n10\n20\n", [[10], [20]]),
        ("0.5\n-1\n", [[0.5], [-1]]),
        ("0 1 2\n3 4 5\n", [[0, 1, 2], [3, 4, 5]]),
        ("1e-320 inf\n0.1234567890123456789 −3\n", [[1e-320, np.inf], [0.1234567890123456789, -3]]),
    ],
)
def test_numeric_table_parses_to_expected_values(content, expected):
    assert_array_equal(parse_numbers(content), expected)


def test_large_integers_are_exact():
    assert read_grid("9007199254740993 9007199254740992 0").values.tolist() == [[2**53 + 1, 2**53, 0]]


def test_header_option_resolves_a_consecutive_first_row():
    content = "0,1,2\n1,0,1\n"
    assert_array_equal(parse_numbers(content, header=True), [[1, 0, 1]])
    assert_array_equal(parse_numbers(content, header=False), [[0, 1, 2], [1, 0, 1]])


@settings(max_examples=150)
@given(RANDOM_GENERATORS)
def test_numpy_pandas_and_json_output_round_trips(rng):
    shape = rng.integers(3, 7, 2)
    grid = choose(
        rng,
        [
            rng.integers(3, 300, shape),
            rng.normal(size=shape) * 10.0 ** rng.integers(-30, 30),
            rng.random(shape).round(3),
        ],
    )
    savetxt_output = io.StringIO()
    np.savetxt(savetxt_output, grid, delimiter=choose(rng, " ,;\t"), header=choose(rng, ["", "my grid"]))
    data_frame = pandas.DataFrame(grid)
    for content in (
        savetxt_output.getvalue(),
        data_frame.to_csv(),
        data_frame.to_csv(sep=";", decimal=","),
        json.dumps(grid.tolist()),
    ):
        assert_array_equal(parse_numbers(content), grid)


@pytest.mark.parametrize(
    "content",
    [
        "S.#\n#.E",
        "    S.#\n    #.E\n",
        " S.#\n#.E\n",
        "S.#\n\n#.E\n\n",
        "2 3\n\nS.#\n#.E\n\n0 0\n1 2\n",
        "3 2\nS.#\n#.E\n0 0 1 2\n",
        "S . #\n# . E\n",
        "S,.,#,\n#,.,E,\n",
        "S\t.\t#\n#\t.\tE\n",
        '"S";".";"#"\n"#";".";"E"\n',
        '"S.#"\n"#.E"\n',
        '["S.#", "#.E"]',
        '[["S", ".", "#"], ["#", ".", "E"]]',
    ],
)
def test_equivalent_character_grid_syntaxes(content):
    assert parse_symbols(content) == ["S.#", "#.E"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("# ##\n#\n\n## #\n", ["# ##", "#   ", "    ", "## #"]),
        ("  # ##\n  #\n  ####\n", ["# ##", "#   ", "####"]),
        ("3 4\n\nS##\n  E\n", ["    ", "S## ", "  E "]),
        ("# # #\nS   E\n# # #\n", ["###", "S E", "###"]),
        ("+--+\n   |\n+  +\n", ["+--+", "   |", "+  +"]),
        ("█ █\n█ ██\n", ["█ █ ", "█ ██"]),
        ("S 0 1\n0 0 E\n", ["S01", "00E"]),
        ("1 0 # 1\n0 0 0 #\n", ["10#1", "000#"]),
        ("3\nRRB\nGGB\nBBB\n", ["RRB", "GGB", "BBB"]),
        ("0 0 1\n0 S 1\n0 E 0\n", ["001", "0S1", "0E0"]),
        ("S01\n0E0\n000\n", ["S01", "0E0", "000"]),
        ("AAB\nCAB\n", ["AAB", "CAB"]),
        ("A A B\nC A B\n", ["AAB", "CAB"]),
        ("12.\n.34\n..5\n", ["12.", ".34", "..5"]),
        ("#,.\n..#\n", ["#,.", "..#"]),
    ],
)
def test_character_grid_parses_to_expected_rows(content, expected):
    assert parse_symbols(content) == expected


@pytest.mark.parametrize(
    "content",
    [
        "2 3\n1 0 2\n0 0 1\n0 1 1 0\n",
        "2 3\n102\n001\n0 1 1 0\n",
        "1 0 2\n0 0 1\n0 1 1 0\n",
        "2 3\n1,0,2\n0,0,1\n0 1 1 0\n",
    ],
)
def test_coordinate_line_below_numeric_rows(content):
    case = parse_single_case(content)
    assert (case.values.tolist(), case.endpoints) == (GRID, (0, 1, 1, 0))


def test_last_row_is_a_coordinate_line_only_beyond_the_declared_size():
    assert parse_single_case("2 4\n1 1 1 1\n0 0 1 1\n").endpoints == ()
    assert parse_single_case("2 4\n1 1 1 1\n1 1 1 1\n0 0 1 1\n").endpoints == (0, 0, 1, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 0 1\n0 O 1\n1 1 1\n", "line 2: 'O'"),
        ("1 0 1\n0 0 1\n1 1 l\n", "line 3: 'l'"),
        ("1 0 1\n0 0 1\nTotal 1 2\n", "line 3: 'Total'"),
        ("1 0 1 1 0\n1 0 1 1 0\n1 0 1 1\n", "line 3 has 4"),
        ("1,0,1\n0,1\n1,1,1\n", "line 2 has 2"),
        ("011\n01\n110\n", "line 2 has 2"),
        ("5\n120\n7\n", "`3 1`"),
        ("#..\n#.\n...\n", "line 2 has 2"),
        ("3 4\n", "3×4"),
        ("2 2\n1 0 1\n1 0 1\n1 1 1\n", "2×2, but 3 rows of 3"),
        ("#  #\n#\t.#\n", "line 2 has a tab"),
        ("[[1, 0], [1]]", "row 2"),
        ("[[1, 0], [1, 0]", "JSON"),
        ("[[1 0 ... 1]\n [1 0 ... 1]]", "JSON"),
        ("[[1,,0], [1,,0]]", "JSON"),
        ("[[]]", "empty"),
        ("[" * 40 + "1" + "]" * 40, "limit of 32"),
        ("[" * 100_000, "limit of 32"),
        ("1 " + "9" * 5000 + " 1", "too large"),
        ("1\x000\x00", "UTF-8"),
        (" \n,,\n", "empty"),
        ("431 0\n;\n20 2  2 0\n", "empty"),
        ("# " * 20_000 + "##\n" + "#\n" * 20_000, "same length"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_errors_name_the_cause(content, message):
    with pytest.raises(gw.GridError, match=message):
        read_grid(content).cells("1")


def test_non_utf8_text_is_rejected():
    with pytest.raises(gw.GridError, match="UTF-8"):
        read_grid("1 0\n", encoding="utf-16")


def test_text_above_the_size_limit_is_rejected():
    with pytest.raises(gw.GridError, match="limit of 4 bytes"):
        read_text(io.BytesIO(b"1 0 1"), 4)


@settings(max_examples=60)
@given(RANDOM_GENERATORS)
def test_number_output_matches_repr(rng):
    dtype = np.dtype(choose(rng, ["u1", ">i2", "i8", "u8", "f4", "f8"]))
    cells = np.frombuffer(rng.bytes(24 * dtype.itemsize), dtype).copy().reshape(choose(rng, [1, 4, 24]), -1)
    cells.flat[:4] = [0, 10, np.inf, -3] if dtype.kind == "f" else [0, 10, np.iinfo(dtype).min, np.iinfo(dtype).max]
    cells = np.ma.masked_array(cells, rng.random(cells.shape) < 0.2).T
    write_text(stream := io.StringIO(), gw.Grid(cells), ".csv")
    actual = [line.split(",") for line in stream.getvalue().splitlines()]
    expected = [["nan" if cell is None else repr(cell) for cell in row] for row in cells.tolist()]
    assert np.array_equal(*(np.vectorize(lambda text: text.removesuffix(".0"))(rows) for rows in (actual, expected)))
    assert actual[0][0] in ("0", "nan")
