"""Finding the tests that a change has altered or removed, by the usual names. Nothing here does I/O."""

import re
from collections.abc import Collection, Sequence

from claw.workspace.patches import FilePatch

_TEST = re.compile(
    r"(?i:(^|/)(tests?|testing|specs?|__tests__|__snapshots__|testdata|e2e|cypress|测试)/"
    r"|(^|/)(tests?|specs?)([._-][^/]*)$|[._-](tests?|specs?|unittest|cy)\.[^/]+$|\.(feature|bats|snap)$)"
    r"|[a-z0-9](Tests?|Spec|IT)\.\w+$|(^|/)Test[A-Z]\w*\.\w+$|[a-z.]Tests?/"
)
# Even a new one of these can switch existing tests off.
_RUNNER_SETTINGS = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.rspec|\.mocharc\.\w+|phpunit\.xml[.\w]*"
    r"|(jest|vitest|playwright|cypress|karma)\.conf(ig)?\.\w+)$"
)
# Lines of other files: Rust's tests, Python's doctests, and what a manifest says about running tests.
_REMOVED_TEST = re.compile(rb'(?m)^-\s*(#\[(\w+::)?test\b|assert_(eq|ne)!|>>> |"test(:[\w:-]+)?"\s*:)')
_SWITCHED_OFF = re.compile(rb"(?m)^[-+]\s*(#\[ignore\b|(addopts|testpaths)\s*=)")
_READS = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile")}


def touched_tests(
    before: Collection[str], after: Collection[str], patch: Sequence[FilePatch], check: str
) -> tuple[list[str], list[str]]:
    """The tests that were changed, and those that were removed or renamed.

    `before` and `after` are those of the changed files that existed then. The scripts that the `check`
    command names count as tests.
    """
    words = [word.removeprefix("./") for word in re.findall(r"[\w./-]+", check)]
    run_by_check = {*words, *(name for word in words for name in _READS.get(word, ()))}
    inline = {
        part.name for part in patch if _REMOVED_TEST.search(part.text) or _SWITCHED_OFF.search(part.text)
    }
    tests = {name for name in before if _TEST.search(name) or name in run_by_check or name in inline}
    tests |= {name for name in (*before, *after) if _RUNNER_SETTINGS.search(name)}
    return sorted(tests.intersection(after)), sorted(tests.difference(after))
