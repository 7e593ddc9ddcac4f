"""The page that maps requirements to tests."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_each_requirement_names_tests_that_exist():
    rows = re.findall(r"^\| R(\d+) \|(.*)", (ROOT / "docs/regulation.md").read_text(), re.MULTILINE)
    assert [int(number) for number, _ in rows] == list(range(1, 31))
    for number, row in rows:
        named = re.findall(r"`(tests/\S+?)::(\w+)`", row)
        assert named, f"R{number} names no test"
        for path, name in named:
            assert f"def {name}(" in (ROOT / path).read_text(), f"R{number}: {path} has no {name}"
