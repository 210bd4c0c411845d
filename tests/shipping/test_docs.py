import re
from pathlib import Path

import pytest

from docs import make_reference

CHECKOUT = Path(__file__).parents[2]
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md"), *CHECKOUT.glob("examples/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_is_current(monkeypatch):
    # click keeps the help option of a command's first use, which may have been another test's, without -h.
    for context in make_reference.commands():
        monkeypatch.setattr(context.command, "_help_option", None)
    for path, text in make_reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run: python docs/make_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    without_code = re.sub(r"`[^`]*`", "", prose(page))
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", without_code):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = prose(CHECKOUT / "README.md")
    assert [page.name for page in CHECKOUT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


def test_the_docs_commands_use_options_that_exist():
    options = {
        context.command_path: {
            name
            for option in context.command.get_params(context)
            for name in option.opts + option.secondary_opts
        }
        for context in make_reference.commands()
    }
    checked = 0
    for page in PAGES:
        text = page.read_text(encoding="utf-8").replace("\\\n", " ")
        for line in re.findall(r"^ *(hybridmt [a-z][^|#>\n]*--[^|#>\n]*)", text, re.MULTILINE):
            command = max((name for name in options if line.startswith(name)), key=len)
            assert set(re.findall(r"(?<=[ \[])--[\w-]+", line)) <= options[command], f"{page.name}: {line}"
            checked += 1
    assert checked > 20
