"""The manual: the guides' commands work as written, and every link leads somewhere.

The `console` blocks of a page run in order in one folder, each command in a shell of its own. The lines that
a page shows under a command must be among those that it prints, in order. Since the files are stand-ins,
any number matches any other. `...` matches anything.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from aru.cost.cortex_m4 import PACKAGES, missing_tools
from tests.testbed.needs import ROOT, need
from tests.testbed.stand_ins import STAND_INS

README = ROOT / "README.md"
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")
# By a part of the command: what makes it quick, or the same every time.
ADDED_OPTIONS = {"aru train": "--steps 100", "--clips": "--seed 0"}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def tokens_of(page):
    return MarkdownIt("gfm-like", {"linkify": False}).parse(page.read_text(encoding="utf-8"))


def blocks_of(page, language):
    return [token.content for token in tokens_of(page) if token.type == "fence" and token.info == language]


def commands_of(page):
    """Each with the lines that are shown under it."""
    for block in blocks_of(page, "console"):
        before, *steps = re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)
        assert not before, f"A console block must start with a command: {block}"
        for step in steps:
            command, *shown = step.splitlines()
            yield command, shown


def first_missing(shown, printed):
    def shape(line):
        return " ".join(NUMBER.sub("0", line).split())

    remaining = map(shape, printed)
    for line in shown:
        pattern = ".*".join(re.escape(part.strip()) for part in shape(line).split("..."))
        if line.strip(". ") and not any(re.fullmatch(pattern, each) for each in remaining):
            return line
    return None


def run(command, folder):
    if "cortex-m4" in command:
        need(not missing_tools(), f"needs the system packages {PACKAGES}")
    command = " ".join([command, *(added for part, added in ADDED_OPTIONS.items() if part in command)])
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"$ {command}\n{done.stdout}"
    return done.stdout


@pytest.mark.parametrize(
    "page", [page for page in (README, *GUIDES) if blocks_of(page, "console")], ids=name_of
)
def test_the_commands_work_as_written(page, tmp_path):
    unmade = dict(STAND_INS.get(page.name, {}))
    for command, shown in commands_of(page):
        for name in [name for name in unmade if name in re.split(r"[\s=/]", command)]:
            unmade.pop(name)(tmp_path / name, lambda language: blocks_of(page, language)[0])
        printed = run(command, tmp_path)
        assert first_missing(shown, printed.splitlines()) is None, f"$ {command}\n{printed}"
    assert not unmade


@pytest.mark.parametrize(
    ("shown", "missing"),
    [
        (["Heard  1,200.5 s", "...", "Results: ..."], None),
        (["Heard 60.0 min"], "Heard 60.0 min"),
        (["Heard"], "Heard"),
        (["Results: out", "Heard 60.0 s"], "Heard 60.0 s"),
    ],
)
def test_output_may_differ_only_in_its_numbers(shown, missing):
    assert first_missing(shown, ["Heard 60.0 s", "Muted 0.0 s", "Results: out"]) == missing


def test_the_python_examples_run(site, tmp_path):
    """They are those of the first release, so this also holds the names that programs import."""
    (tmp_path / "site").symlink_to(site)
    (tmp_path / "dawn.wav").symlink_to(site / "0.wav")
    first, second = blocks_of(ROOT / "docs/reference/python.md", "python")
    for block in first, second:
        assert subprocess.check_output([sys.executable, "-c", block], cwd=tmp_path)


def links_of(page):
    inline = [child for token in tokens_of(page) for child in token.children or ()]
    return [urlsplit(url) for child in inline if (url := child.attrGet("href") or child.attrGet("src"))]


def anchors_of(page):
    """As GitHub names them."""
    tokens = tokens_of(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def destination(page, link):
    return (page.parent / unquote(link.path)).resolve() if link.path else page


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    def is_broken(link):
        path = destination(page, link)
        return not path.exists() or (link.fragment and unquote(link.fragment) not in anchors_of(path))

    assert [link.geturl() for link in links_of(page) if not link.scheme and is_broken(link)] == []


def test_the_readme_leads_to_every_page():
    linked = {destination(README, link) for link in links_of(README)}
    assert [name_of(page) for page in PAGES if page.resolve() not in {README, *linked}] == []
