"""Run the command-line cases in tests/cases, whose README describes their format."""

import csv
import io
import json
from operator import itemgetter
from pathlib import Path

import pytest

CASES_DIRECTORY = Path(__file__).resolve().parents[1] / "cases"


def load_cases(*names):
    return [case for name in names for case in json.loads((CASES_DIRECTORY / f"{name}.json").read_text("utf-8"))]


def check_case(run, case, arguments, stdin):
    result = run(arguments, stdin, status=2 if "error_mentions" in case else 0)
    if "error_mentions" in case:
        assert not result.stdout
        assert all(word.lower() in result.stderr.lower() for word in case["error_mentions"]), result.stderr
    elif "stdout" in case:
        assert result.stdout == case["stdout"] + "\n"
    elif "between" in case:
        assert case["between"][0] <= float(result.stdout) <= case["between"][1]
    else:
        rows = list(csv.DictReader(io.StringIO(result.stdout)))
        for name, values in case.get("columns", {}).items():
            assert [float(row[name]) for row in rows] == pytest.approx(values, rel=1e-9)
        for name, total in case.get("totals", {}).items():
            assert sum(float(row[name]) for row in rows) == pytest.approx(total, rel=1e-9)


@pytest.mark.parametrize("case", load_cases("text", "contests", "puzzles", "files"), ids=itemgetter("name"))
def test_case(run, monkeypatch, case):
    monkeypatch.chdir(CASES_DIRECTORY / "files")
    check_case(run, case, case["args"], case.get("stdin"))


@pytest.mark.parametrize("case", load_cases("text", "contests"), ids=itemgetter("name"))
def test_text_case_from_file(run, case):
    Path("grid.txt").write_bytes(case["stdin"].encode())
    check_case(run, case, [*case["args"], "grid.txt"], stdin=None)
