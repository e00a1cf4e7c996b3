"""`Grid.map_values` and `read_cost_table`."""

import numpy as np
import pytest

import gridwave as gw


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "u2", "i4", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_map_values_equals_a_dict_lookup(dtype, order):
    table = {0: 2.5, 3: np.inf, 100: 0, -5: 7, 0.1: 9, 10**30: 4}
    keys = {"u": [0, 3, 100], "i": [0, 3, 100, -5], "f": [0, 3, -5, 0.1]}[np.dtype(dtype).kind]
    cells = np.random.default_rng(0).choice(keys, (6, 7))
    expected = [[table[value] for value in row] for row in cells.tolist()]
    mapped = gw.Grid(cells.astype(dtype, order=order)).map_values(table).values
    np.testing.assert_array_equal(mapped, np.array(expected, float), strict=True)


def test_map_values_keeps_geometry_and_missing_cells():
    grid = gw.Grid(np.ma.masked_equal([[1, 9, 2]], 9), spacing=(2.0, 3.0), unit="m").map_values({1: 5, 2: 6})
    assert (grid.values.tolist(), grid.spacing, grid.unit) == ([[5, None, 6]], (2, 3), "m")
    np.testing.assert_array_equal(gw.Grid(np.array([[np.nan, 1]])).map_values({1: 2}).values, [[np.nan, 2]])


def test_map_values_takes_symbols_masks_and_chunks():
    assert gw.parse(["█.", ".é"]).map_values({"█": 3, ".": 1, "é": 2}).values.tolist() == [[3, 1], [1, 2]]
    assert gw.Grid(np.eye(2, dtype=bool)).chunk(1).map_values({True: 1, False: 8}).values.tolist() == [[1, 8], [8, 1]]


@pytest.mark.parametrize(
    ("table", "expected_message"),
    [
        ({1: 1}, "holds 2, 3, which `table` does not list"),
        ({}, "holds 1, 2, 3"),
        ({1: "fast"}, "not to a number"),
        ({"B": 1}, "a number or a colour"),
        ({1: 1, "1": 2}, "both 1 and 2"),
        ([1, 2], "must be a mapping"),
    ],
)
def test_map_values_rejects_invalid_tables(table, expected_message):
    with pytest.raises(gw.GridError, match=expected_message):
        gw.Grid(np.array([[1, 2, 3]])).map_values(table)


@pytest.mark.parametrize(
    "text",
    [
        ".,1\nB,2.5\n#,inf\n",
        "\ufeffterrain,minutes\r\n.,1\r\nB,2.5\r\n\r\n#,Inf\r\n,\r\n",
        "Costs;;\nsymbol;name;cost (min/m)\n.;road;1\nB;brick;2,5\n#;wall;inf\n",
        '# costs of 2024\ncost,value\n1,.\n"2.5","B"\ninf,#\n',
        ",value,cost\n0,.,1\n1,B,2.5\n2,#,inf\n",
        ".\t1\nB\t2.5\n#\tinf",
        ".   1\nB   2.5\n#   inf\n",
        ". = 1\nB = 2.5\n# = inf\n",
    ],
)
def test_cost_table_layouts_are_equivalent(tmp_path, text):
    (tmp_path / "costs.csv").write_bytes(text.encode())
    assert gw.read_cost_table(tmp_path / "costs.csv") == {".": 1, "B": 2.5, "#": np.inf}


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "no row"),
        ("1,2\n2,slow\n", "line 2: the cost of '2' is 'slow'"),
        ("1,2\n2,\n", "line 2: the cost of '2' is ''"),
        ("1,2\n1,3\n", "line 2: '1' already has the cost 2"),
        ("1,2,5\n", "line 1 has 3 cells"),
        ('1,"1,000"\n', "thousands separator"),
    ],
)
def test_invalid_cost_tables_are_rejected(tmp_path, text, expected_message):
    (tmp_path / "costs.csv").write_text(text)
    with pytest.raises(gw.GridError, match=expected_message):
        gw.read_cost_table(tmp_path / "costs.csv")
