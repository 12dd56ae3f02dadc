import pytest

from claw.workspace.patches import read_patch
from claw.workspace.touched_tests import touched_tests

TESTS = """
test_basket.py tests/helpers.py app/tests.py pkg/sum_test.go src/a.test.tsx src/a.spec.js spec/a_spec.rb
src/__tests__/a.js src/test/java/A.java CartTest.php Shop.Tests/Cart.cs conftest.py jest.config.ts
scripts/verify.sh Makefile unit_tests/a.py integration-tests/a.js t/basic.t a.e2e.ts testfoo.py
"""


@pytest.mark.parametrize("name", TESTS.split())
def test_a_test_is_flagged_when_it_changes_or_goes(name):
    check = "make all && ./scripts/verify.sh"
    assert touched_tests([name], [name], [], check) == ([], [name], [])
    assert touched_tests([name], ["moved"], [], check) == ([name], [], [])


@pytest.mark.parametrize(
    "name", ["basket.py", "latest.py", "contest/Protest.java", "specific.py", "docs/spec.md", "Makefile"]
)
def test_other_files_are_not(name):
    assert touched_tests([name], [name], [], "mypy basket.py && pytest") == ([], [], [])


def test_a_new_test_is_not_flagged_but_new_settings_for_the_runner_are():
    assert touched_tests([], ["tests/test_new.py", "conftest.py"], [], "") == ([], ["conftest.py"], [])


@pytest.mark.parametrize(
    ("line", "is_flagged"),
    [("-    #[test]", True), ("+    #[ignore]", True), ('-  "test": "jest",', True), ("+    #[test]", False)],
)
def test_tests_inside_other_files(line, is_flagged):
    assert touched_by(line, "x").changed == ["x"] * is_flagged


@pytest.mark.parametrize(
    ("line", "is_harmless"),
    [
        ("+def test_more():", True),
        ("+@pytest.mark.skip", False),
        ("+    return", False),
        ("-assert x", False),
    ],
)
def test_a_test_file_that_only_grows_is_told_apart(line, is_harmless):
    found = touched_by(line, "test_x.py")
    assert (bool(found.extended), bool(found.changed)) == (is_harmless, not is_harmless)


def touched_by(line, name):
    patch = f"diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n{line}\n"
    return touched_tests([name], [name], read_patch(patch.encode()), "")
