import os

import pytest

from claw.config.paths import Paths
from claw.service.lifecycle import own
from claw.service.status import read_record, read_status, write_record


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


def test_an_old_heartbeat_is_stale(tmp_path):
    paths = Paths(tmp_path / "claw.json")
    old = {"state": "running", "heartbeatAt": "2020-01-01T00:00:00+00:00"}
    with own(paths):
        write_record(paths.status, read_record(paths.status) | old)
        assert read_status(paths)["state"] == "stale"
