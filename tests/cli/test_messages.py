"""Advice that the command can follow, and output on terminals that lack Unicode."""

import re

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from gridwave.cli.app import app
from gridwave.cli.messages import translate_message


@pytest.mark.parametrize("file", ["grey.npy", "page.png", "symbols.txt"])
@pytest.mark.parametrize("command", ["count", "label", "split", "keep", "fill-holes", "clearance"])
def test_advice_names_only_options_of_the_command(run, tmp_path, command, file):
    np.save("grey.npy", np.arange(6).reshape(2, 3))
    Image.fromarray(np.array([[255, 255, 0]], np.uint8)).save("page.png")
    (tmp_path / "symbols.txt").write_text("ab\nca\n")
    suggested = set(re.findall("--[a-z-]+", run(f"{command} {file}", status=2).stderr))
    options = {name for parameter in app.commands[command].params for name in parameter.opts}
    assert "--of" in suggested
    assert suggested <= options
    assert ("--by-value" in suggested) == ("--by-value" in options and file != "page.png")


@pytest.mark.parametrize(("command", "has_chunks"), [("count", True), ("clearance", False)])
def test_out_of_memory_suggests_chunks_only_where_they_exist(run, monkeypatch, command, has_chunks):
    def fail_allocation(*arguments, **keywords):
        raise MemoryError

    monkeypatch.setattr("gridwave.read_slices", fail_allocation)
    assert ("--chunks" in run(command, "1 0\n", status=2).stderr) == has_chunks


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("flow", "S.G\n"),
        ("keep --of █", "█.█\n"),
        ("measure --by-value", "草水\n"),
        ("count --of 水 --show", "草草\n"),
        ("path --show", "S.█\n..G\n"),
        *((f"{name} --help", "") for name in app.commands),
    ],
)
def test_output_survives_a_legacy_encoding(encoding, command, text):
    result = CliRunner(charset=encoding).invoke(app, command.split(), text.encode(), catch_exceptions=False)
    assert result.exit_code == 0
    assert result.stdout_bytes


def test_an_unencodable_character_is_escaped():
    result = CliRunner(charset="cp1252").invoke(app, ["keep", "--of", "█"], "█.█\n".encode())
    assert result.stdout == "\\u2588.\\u2588\n"


@pytest.mark.parametrize(
    ("command", "message", "expected"),
    [
        ("count", "Select the foreground with `threshold` or `of`.", "Select the foreground with --threshold or --of."),
        ("count", "Pass `header=True` or `header=False`.", "Pass --header or --no-header."),
        ("count", 'Try `threshold="local"` or `spacing=(1, 2)`.', "Try --threshold local or --spacing 1,2."),
        ("count", "Pass `no_data=0` or `background=None`.", "Pass --no-data 0 or --background none."),
        ("path", "Give `start` and `goal`.", "Give --from and --to."),
        ("distance", "Give `start` and `goal`.", "Give --from."),
        ("flow", "Give `start` and `goal`.", "Give --to."),
        ("distance", "`goal` is a wall.", "the goal is a wall."),
        ("flood", "`seed` is outside the grid.", "--from is outside the grid."),
        ("flood", "It has 3 values. Pass `of`. Or pass `by_value=True`.", "It has 3 values. Pass --of."),
        ("count", "The symbol '`' is absent.", "The symbol '`' is absent."),
    ],
)
def test_parameters_are_translated_to_options(command, message, expected):
    assert translate_message(message, app.commands[command]) == expected
