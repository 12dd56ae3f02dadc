"""Every module and class says what it is, and the tests mirror the modules."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE, TESTS = ROOT / "claw", ROOT / "tests"
# These test claw as a whole, or the tools of the tests.
CROSS_CUTTING = {"browser", "demo", "e2e", "fakes", "fuzz", "machine", "released", "soak", "synapse"}
# Subjects that are no module: what every link or every agent must do, and the function `claw.cli.main`.
# "field_reports" has what went wrong for the users of other bridges to a service.
OTHER_SUBJECTS = {"contract", "main", "field_reports"}


def undocumented(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Module | ast.ClassDef) and not ast.get_docstring(node):
            yield f"{path.relative_to(ROOT)}: {getattr(node, 'name', 'the module')}"


def test_every_module_and_class_has_a_docstring():
    assert [each for path in sorted(SOURCE.rglob("*.py")) for each in undocumented(path)] == []


def is_mirrored(test):
    """`tests/x/test_y.py` and `test_y_<topic>.py` need `y` to be `x`, or a module or package under it."""
    paths = (SOURCE / test.parent).rglob("*.py")
    names = {path.parent.name if path.stem == "__init__" else path.stem for path in paths}
    subject = test.stem.removeprefix("test_")
    return any(f"{subject}_".startswith(f"{name}_") for name in names | OTHER_SUBJECTS)


def test_each_test_file_is_named_after_a_module_or_package():
    tests = (path.relative_to(TESTS) for path in sorted(TESTS.glob("*/**/test_*.py")))
    assert [str(test) for test in tests if test.parts[0] not in CROSS_CUTTING and not is_mirrored(test)] == []
