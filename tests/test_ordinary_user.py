"""The helper that runs tests as an ordinary user."""

import subprocess
import sys
import tempfile

import pytest

from tests.ordinary_user import UID, as_ordinary_user, only_as_root, pass_as_ordinary_user

pytestmark = only_as_root


def test_the_user_reaches_claw_and_what_is_needed_but_nothing_beside_it(tmp_path):
    (tmp_path / "needed").mkdir()
    (tmp_path / "other").mkdir()
    script = "import claw, os, sys; print(os.getuid(), os.getgroups(), *map(os.path.exists, sys.argv[1:]))"
    argv = [sys.executable, "-c", script, tmp_path / "needed", tmp_path / "other"]
    said = subprocess.check_output(as_ordinary_user(argv, needs=[tmp_path / "needed"]), text=True)
    assert said == f"{UID} [] True False\n"


def test_the_user_shares_no_temporary_folder_with_other_tests():
    with tempfile.NamedTemporaryFile(dir="/tmp") as ours:
        script = f"test ! -e {ours.name} && touch /tmp/theirs"
        assert subprocess.run(as_ordinary_user(["sh", "-c", script])).returncode == 0


def test_a_run_that_does_not_pass_is_a_failure():
    with pytest.raises(AssertionError, match="not found"):
        pass_as_ordinary_user("tests/test_structure.py::no_such_test")
