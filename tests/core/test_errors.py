"""The `parameter` attribute of GridError."""

import pickle

import pytest

import gridwave as gw

MASK = [[1, 0], [0, 1]]


def test_pickle_preserves_message_and_parameter():
    error = pickle.loads(pickle.dumps(gw.GridError("invalid value", parameter="spacing")))
    assert (type(error), str(error), error.parameter) == (gw.GridError, "invalid value", "spacing")


@pytest.mark.parametrize(
    ("parameter", "value"),
    [("connectivity", 5), ("connectivity", [[1, 1]]), ("wrap", [True]), ("spacing", -1), ("workers", 0)],
)
def test_error_names_the_invalid_parameter(parameter, value):
    with pytest.raises(gw.GridError, match=f"`{parameter}`") as raised:
        gw.measure(MASK, **{parameter: value})
    assert raised.value.parameter == parameter


def test_error_without_a_parameter():
    with pytest.raises(gw.GridError, match="the grid is a single value") as raised:
        gw.count(1)
    assert raised.value.parameter is None
