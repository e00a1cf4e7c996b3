"""Every example in the manual and in the public docstrings produces its documented output."""

import doctest
import inspect
import os
import re
import runpy
import shutil
import subprocess
import sysconfig
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

import gridwave as gw

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]


def get_page_name(page):
    return page.relative_to(ROOT).as_posix()


def find_code_blocks(page):
    """Return `(language, code)` for each fenced code block."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def run_doctest(code, namespace):
    examples = doctest.DocTestParser().get_doctest(code, {}, "example", None, None)
    examples.globs = namespace
    assert doctest.DocTestRunner().run(examples, clear_globs=False).failed == 0


def run_commands(transcript):
    """Run each `$ ` command of a console transcript, and compare its output with the lines that follow."""
    for example in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
        command, *expected_lines = example.splitlines()
        result = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        actual_lines = [line.rstrip() for line in result.stdout.splitlines()]
        assert (command, result.returncode, actual_lines) == (command, 0, expected_lines)


@pytest.fixture(scope="module")
def sample_directory(tmp_path_factory):
    directory = shutil.copytree(ROOT / "examples", tmp_path_factory.mktemp("samples") / "examples")
    with chdir(directory):
        for script in sorted(directory.glob("make_*.py")):
            runpy.run_path(str(script), run_name="__main__")
    return directory


@pytest.fixture
def sample_working_directory(sample_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(sample_directory, tmp_path / "examples"))


@pytest.mark.skipif(os.name != "posix", reason="the commands are written for a POSIX shell")
@pytest.mark.parametrize("page", [page for page in PAGES if find_code_blocks(page)], ids=get_page_name)
def test_page_examples(page, sample_working_directory, monkeypatch, request):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    namespace = {}
    for language, code in find_code_blocks(page):
        assert language in ("pycon", "console", "sh", "text")
        if "SCHEDULER" in code:
            monkeypatch.setenv("SCHEDULER", request.getfixturevalue("cluster").scheduler_address)
        if language == "pycon":
            run_doctest(code, namespace)
        elif language == "console":
            run_commands(code)


@pytest.mark.parametrize("name", gw.__all__)
def test_docstring_examples(name, sample_working_directory):
    public_object = getattr(gw, name)
    members = []
    if inspect.isclass(public_object):  # including inherited members, such as those of Grid
        members = [member for key, member in inspect.getmembers(public_object) if not key.startswith("_")]
    docstrings = [member.__doc__ for member in (public_object, *members) if ">>>" in (member.__doc__ or "")]
    assert docstrings, f"gw.{name} has no example"
    for docstring in docstrings:
        run_doctest(docstring, {"gw": gw, "np": np, name: public_object})


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            assert f"#-{anchor}\n" in path.read_text(encoding="utf-8").lower().replace(" ", "-")
