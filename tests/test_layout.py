"""Who may import whom, outside the package. import-linter holds the package itself."""

import ast
import re

import pytest

from tests.testbed.needs import ROOT

# Only the tests in tests/benchmarks/ test a benchmark, and benchmarks share only the testbed with the tests.
FORBIDDEN = {
    "aru": r"benchmarks|tests",
    "tests/testbed": r"benchmarks|tests\.(?!testbed)",
    "benchmarks": r"tests\.(?!testbed)",
    "tests": r"benchmarks",
}


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_point_one_way(package):
    paths = set((ROOT / package).rglob("*.py")) - set((ROOT / "tests/benchmarks").rglob("*.py"))
    assert paths
    assert not [
        path for path in paths if any(re.match(FORBIDDEN[package], name) for name in imported_modules(path))
    ]
