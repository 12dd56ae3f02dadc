"""Finding the tests that a change has altered or removed, by the usual names. Nothing here does I/O."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from claw.workspace.patches import FilePatch

_TEST_FOLDER = re.compile(
    r"(?i:(^|/)((\w+[_-]|unit)?tests?|testing|testsuite|testdata|specs?|e2e|cypress|测试"
    r"|__(tests|snapshots|mocks)__)/)|[a-z.]Tests?/"
)
_TEST_FILE = re.compile(
    r"(?i:(^|/)((tests?|specs?)[._-][^/]*|test\w+\.py)$|[._-](tests?|specs?|unittest|cy|e2e)\.[^/]+$"
    r"|\.(feature|bats|snap|t)$)|[a-z0-9](Tests?|Spec|IT)\.\w+$|(^|/)Test[A-Z]\w*\.\w+$"
)
_PROSE = (".md", ".rst")
# Even a new one of these can switch existing tests off.
_RUNNER_SETTINGS = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.rspec|\.mocharc\.\w+|phpunit\.xml[.\w]*"
    r"|(jest|vitest|playwright|cypress|karma)\.conf(ig)?\.\w+)$"
)
# Lines of other files: Rust's tests, Python's doctests, and what a manifest says about running tests.
_INLINE_TEST = re.compile(
    rb'(?m)^-\s*(#\[(\w+::)?test\b|assert_(eq|ne)!|>>> |"test(:[\w:-]+)?"\s*:)'
    rb"|^[-+]\s*(#\[ignore\b|(addopts|testpaths)\s*=)"
)
# With one of these, lines that are only added can still switch a test off.
_SWITCH_OFF = re.compile(rb"(?im)^\+.*(skip|xfail|disabled|ignore|\.only\b|\bexit\b|\breturn;?\s*$|/\*)")
_SCRIPT = re.compile(r"(?:^|[;&|(])\s*(?:(?:\w*sh|python[\d.]*|node|ruby|perl)\s+)?(?:\./)?([\w./-]+)")
_READS = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile")}


class TouchedTests(NamedTuple):
    """The names of files that existed, by what happened to them."""

    removed: list[str]  # or renamed
    changed: list[str]
    extended: list[str]  # they only gained lines, which most likely are new tests


def touched_tests(
    before: Collection[str], after: Collection[str], patch: Sequence[FilePatch], check: str
) -> TouchedTests:
    """`before` and `after` are the changed files that existed then. A script that `check` runs is a test."""
    programs = _SCRIPT.findall(check)
    how_they_run = {*programs, *(name for program in programs for name in _READS.get(program, ()))}
    how_they_run |= {part.name for part in patch if _INLINE_TEST.search(part.text)}
    how_they_run.intersection_update(before)
    how_they_run |= {name for name in (*before, *after) if _RUNNER_SETTINGS.search(name)}
    tests = how_they_run.union(filter(_is_test, before))
    grown = {
        part.name for part in patch if part.added and not (part.removed or _SWITCH_OFF.search(part.text))
    }
    extended = (tests - how_they_run) & grown
    return TouchedTests(
        sorted(tests.difference(after)), sorted(tests.intersection(after) - extended), sorted(extended)
    )


def _is_test(name: str) -> bool:
    return bool(_TEST_FOLDER.search(name) or _TEST_FILE.search(name)) and not name.endswith(_PROSE)
