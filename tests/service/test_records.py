import os

import pytest

from claw.service.records import read_record, write_record


def test_a_full_disk_still_lets_an_existing_record_change(tmp_path):
    path = tmp_path / "status.json"
    draft = tmp_path / f".status.json.{os.getpid()}"
    draft.symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space"):
        write_record(path, {"state": "starting"})

    write_record(path, {"state": "running", "padding": "x" * 100})
    draft.symlink_to("/dev/full")
    write_record(path, {"state": "degraded"})
    assert read_record(path) == {"version": 1, "state": "degraded"}
    assert list(tmp_path.iterdir()) == [path]
