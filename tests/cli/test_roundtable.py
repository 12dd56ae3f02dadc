"""Where the minutes of `claw roundtable` go. The whole command is tested in `tests/e2e`."""

import tempfile

import pytest

from claw.cli.roundtable import check_destination, write_minutes
from claw.core.errors import ClawError


def test_checking_a_destination_leaves_no_file(tmp_path):
    check_destination(tmp_path / "minutes.md")
    assert not list(tmp_path.iterdir())


def test_minutes_that_no_file_can_take_are_printed(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(ClawError, match="printed above"):
        write_minutes("# 纪要\n", tmp_path / "gone/minutes.md")
    assert "# 纪要" in capsys.readouterr().err
