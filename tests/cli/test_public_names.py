"""The command line uses only the public library. import-linter checks its import statements."""

import ast
from pathlib import Path

import gridwave as gw
import gridwave.cli

INTERNAL_GRID_FIELDS = {"source", "display", "map_metadata", "is_result", "has_explicit_background"}


def find_nodes(node_type):
    files = Path(gridwave.cli.__file__).parent.rglob("*.py")
    trees = [ast.parse(file.read_text(encoding="utf-8")) for file in files]
    return [node for tree in trees for node in ast.walk(tree) if isinstance(node, node_type)]


def test_every_library_name_is_exported():
    names = {node.attr for node in find_nodes(ast.Attribute) if ast.unparse(node.value) in ("gw", "gridwave")}
    names |= {alias.name for node in find_nodes(ast.ImportFrom) if node.module == "gridwave" for alias in node.names}
    assert "count" in names
    assert names <= set(gw.__all__)


def test_no_private_attribute_is_used():
    attributes = {node.attr for node in find_nodes(ast.Attribute) if ast.unparse(node.value) not in ("self", "os")}
    assert "file_shape" in attributes
    assert not attributes & INTERNAL_GRID_FIELDS
    assert not {name for name in attributes if name.startswith("_") and not name.startswith("__")}
