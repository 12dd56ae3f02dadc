"""The manual names only what exists, and all of what a user can type or set."""

import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from claw.chat.commands.registry import ALIASES, COMMANDS
from claw.cli import COMMANDS as CLI_COMMANDS
from claw.cli.doctor import CHECKS
from claw.config.keys import TOP_LEVEL_KEYS
from claw.store.schema import MIGRATIONS

ROOT = Path(__file__).parents[1]
README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.glob("*.md"))]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def spans(page):
    return [span for token in tokens(page) for span in token.children or ()]


def links(page):
    """Each local link's file and anchor."""
    for span in spans(page):
        address = span.attrGet("href") or span.attrGet("src")
        if address and not (url := urlsplit(address)).scheme:
            yield (page.parent / unquote(url.path)).resolve() if url.path else page, unquote(url.fragment)


def anchors(page):
    found = tokens(page)
    headings = [found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def code(page):
    return [span.content for span in spans(page) if span.type == "code_inline"]


@each_page
def test_links_and_their_anchors_resolve(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), f"{file.name}#{anchor}"


@each_page
def test_named_source_files_exist(page):
    paths = [text for text in code(page) if re.fullmatch(r"(claw|tests|bench)/[\w./]*", text)]
    assert [path for path in paths if not (ROOT / path).exists()] == []


@each_page
def test_named_make_targets_exist(page):
    named = re.findall(r"(?:^|`|=\S+ )make ([a-z]+)", page.read_text(), re.MULTILINE)
    assert set(named) <= set(re.findall(r"^([a-z]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in PAGES[1:]} <= {file for file, _ in links(README)}


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("commands.md", [f"/{name}" for name in (*COMMANDS, *ALIASES)]),
        ("configuration.md", [name for key in TOP_LEVEL_KEYS for name in (key.name, key.variable) if name]),
        ("troubleshooting.md", list(CHECKS)),
    ],
)
def test_a_reference_page_is_complete(page, names):
    assert set(names) <= {text.split()[0] for text in code(DOCS / page)}


def test_the_stores_version_is_current():
    assert f"| {len(MIGRATIONS)} | `PRAGMA user_version` |" in (DOCS / "architecture.md").read_text()


def test_every_terminal_command_is_named():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in CLI_COMMANDS if f"claw {name}" not in manual] == []


def test_the_python_example_runs(tmp_path):
    [example] = [token.content for token in tokens(DOCS / "python.md") if token.info == "python"]
    run = subprocess.run([sys.executable, "-c", example], cwd=tmp_path, capture_output=True, timeout=60)
    assert (run.returncode, run.stdout) == (0, b"HELLO\n"), run.stderr
