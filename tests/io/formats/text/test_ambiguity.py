"""Other formats, problem statements, index columns and number notations are parsed correctly or rejected by name."""

import numpy as np
import pandas
import pytest

import gridwave as gw

VALUES = [[1, 0, 1], [0, 0, 1], [1, 1, 0]]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('<?xml version="1.0"?>\n<map version="1.10" tilewidth="8">\n<data>\n1,0,\n0,1\n</data>\n</map>\n', "Tiled"),
        ('<svg width="2" height="2"><rect/></svg>', "SVG"),
        ("<!DOCTYPE html>\n<p>1 0</p>", "HTML"),
        ("<table><tr><td>1</td></tr></table>", "HTML"),
        ("<grid>\n1 0\n0 1\n</grid>", "XML"),
        ('{"type": "FeatureCollection", "features": []}', "GeoJSON"),
        ('{\n "coordinates": [[0, 1], [1, 1]],\n "type": "LineString"\n}', "GeoJSON"),
        ('{"height": 1, "layers": [{"data": [1, 0]}], "tilewidth": 8}', "Tiled JSON"),
        ('[{"a": 1}, {"a": 0}]', "JSON object"),
        ("north: 2\nsouth: 0\neast: 2\nwest: 0\nrows: 2\ncols: 2\nnull: -9999\n1 -9999\n0 1\n", "GRASS"),
        ("0.5 1.5 1\n1.5 1.5 0\n0.5 0.5 0\n1.5 0.5 1\n", "XYZ"),
        ("X,Y,Z\n0,0,1\n0,1,1\n0,2,0\n1,0,1\n1,1,0\n1,2,1\n", "XYZ"),
        ("P1\n# mask\n3 2\n1 0 1\n0 0 1\n", "Netpbm"),
        ("%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 1 1\n", "Matrix Market"),
        ("image: map.pgm\nresolution: 0.05\n", "ROS"),
        ("POLYGON ((0 0, 1 0, 1 1, 0 0))", "WKT"),
    ],
)
def test_other_formats_are_rejected_by_name(text, name):
    with pytest.raises(gw.GridError, match=f"it is .*{name}"):
        gw.parse(text)


@pytest.mark.parametrize(
    ("text", "shape"),
    [("<v>\n^<>\n", (2, 3)), ("0 0 1\n1 0 1\n0 1 0\n1 1 1\n", (4, 3)), ("[]..\n.[]#\n", (2, 4))],
)
def test_grids_that_resemble_other_formats_are_parsed(text, shape):
    assert gw.parse(text).shape == shape


@pytest.mark.parametrize(
    "text",
    [
        '输入：grid = [["1","0"],["0","1"]]',
        "示例 1：\n\n输入：grid = [[1，0]，[0，1]]\n输出：2\n解释：有 2 个岛屿。",
        "grid = [[1,0],[0,1]], k = 2",
        "Input: m = 2, start = [0,0], grid = [[1,0],[0,1]], name = 'a=b'\nOutput: [[2,0],[0,3]]",
        "Example 1:\nInput: grid =\n[[1,0],[0,1]]\nOutput: 2\nExplanation: There are two.",
        "grid: list[list[int]] = [[1, 0], [0, 1]]  # 2 islands",
        "int[][] grid = new int[][]{{1, 0}, {0, 1}};\nint k = 2;",
        "Islands\n[[1,0],[0,1]]",
        "[[“1”,“0”],[“0”,“1”]]",
        "［［１，０］，［０，１］］",
        "Extent: [0, 5]\n1 0\n0 1\n",
        "1，0\n0，1\n",
        "1、0\n0、1\n",
        "1；0\n0；1\n",
        "１\u3000０\n０\u3000１\n",
        ["1，0", "0，1"],
    ],
)
def test_problem_statements_and_full_width_characters(text):
    assert gw.parse(text).values.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,000\t2,5\n3\t4\n", [[1, 2.5], [3, 4]]),
        ("1,000\t2.5\n3\t4\n", [[1000, 2.5], [3, 4]]),
        ("5\t1,000\n3\t2,000,000\n1\t1\n", [[5, 1000], [3, 2_000_000], [1, 1]]),
        ("1,000.5\t2\n3\t4,000\n", [[1000.5, 2], [3, 4000]]),
        ('"1,000",2.5\n3,"-4,000"\n', [[1000, 2.5], [3, -4000]]),
        ("1.000;2,5\n3;1.234,5\n", [[1000, 2.5], [3, 1234.5]]),
        ("1.125;2.000\n3.000;4.500\n", [[1.125, 2], [3, 4.5]]),
        ("1,125;2\n3;4\n", [[1.125, 2], [3, 4]]),
        ("1,125\t0,125\n3\t4\n", [[1.125, 0.125], [3, 4]]),
        ("1\xa0000,5;2\n3;-4\u202f000\u202f000\n", [[1000.5, 2], [3, -4_000_000]]),
        ("1\xa0000;2\xa0000\n3\xa0000;4\xa0000\n", [[1000, 2000], [3000, 4000]]),
        ("1\xa0000;2\xa0000\n3;4\n", [[1000, 2000], [3, 4]]),
        ("1'000.5\t2\n3\t4’000\n", [[1000.5, 2], [3, 4000]]),
        ("1\xa0100\xa0200\n2\xa0300\xa0400\n", [[1, 100, 200], [2, 300, 400]]),
        ('[["1,000", "2.5"]]', [[1000, 2.5]]),
    ],
)
def test_other_numbers_resolve_a_comma(text, expected):
    assert gw.parse(text).values.tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t5\t2\n3\t1,000\t4\n", "line 2: the comma in '1,000' may be a thousands separator or a decimal comma"),
        ('7,5,2\n3,4,"1,000"\n', "line 2: .*thousands"),
        ("1,000\t2,5\n3.5\t4\n", "line 1: .*thousands"),
        ('[["1", "1,000"]]', "row 1: .*thousands"),
        ("7;5;2\n3;4;1.000\n", "line 2: the point in '1.000'"),
        ("1,000 2,000\n3,000 4,000\n", "line 1"),
        ("1 000\t2 000\n3 000\t4 000\n", "line 1"),
        ("grid1 = [[1,0]], grid2 = [[0,1]]", "grid1, grid2"),
        ("grid = [[1,0],\n[0,1],\n[1,", "JSON"),
        ("[1,0],\n[0,1],\n[1,", "JSON"),
    ],
)
def test_ambiguous_text_is_rejected(text, message):
    with pytest.raises(gw.GridError, match=message):
        gw.parse(text)


@pytest.mark.parametrize("index", [[0, 1, 2], [1, 2, 3], [2030, 2020, 2010]])
@pytest.mark.parametrize("separator", ",;\t")
def test_named_numeric_index_requires_header_option(index, separator):
    text = pandas.DataFrame(VALUES, pandas.Index(index, name="row"), list("abc")).to_csv(sep=separator)
    with pytest.raises(gw.GridError, match=r"'row'.*`header=True`.*`header=False`"):
        gw.parse(text)
    assert gw.parse(text, header=True).values.tolist() == VALUES
    assert gw.parse(text, header=False).values.tolist() == np.column_stack([index, VALUES]).tolist()


@pytest.mark.parametrize(
    ("index", "name", "columns"),
    [(list("xyz"), "row", list("abc")), ([0, 1, 2], "row", None), (list("xyz"), None, [10, 20, 30])],
)
def test_unambiguous_index_is_skipped(index, name, columns):
    text = pandas.DataFrame(VALUES, pandas.Index(index, name=name), columns).to_csv()
    assert gw.parse(text).values.tolist() == VALUES


@pytest.mark.parametrize("text", [",0,1\n1,0,1\n0,1,1\n", ",0,1\n0,0,1\n1,1,1\n", ",3,7\n5,0,1\n2,1,1\n"])
def test_empty_first_cell_requires_header_option(text):
    with pytest.raises(gw.GridError, match=r"empty cell.*`header=True` or `header=False`"):
        gw.parse(text)
    assert gw.parse(text, header=True).values.tolist() == [[0, 1], [1, 1]]
    assert gw.parse(text, header=False).shape == (3, 3)
