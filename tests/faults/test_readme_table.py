import re
from pathlib import Path

TESTS = Path(__file__).parents[1]


def test_every_test_that_the_readme_names_exists():
    rows = re.findall(r"^\| .*", (TESTS / "README.md").read_text(encoding="utf-8"), re.MULTILINE)[1:]
    entries = [entry for row in rows for entry in re.findall(r"`([^`]+)`", row.split("|")[2])]
    assert len(entries) >= len(rows) > 0
    for file, name in (entry.split(": ") for entry in entries):
        assert f"\ndef test_{name}" in (TESTS / file).read_text(encoding="utf-8"), (file, name)
