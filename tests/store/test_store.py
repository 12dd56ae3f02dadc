import stat

import pytest

from claw.core.outbound import Text
from claw.store.database import StoreError
from claw.store.store import open_store
from tests.store.rig import ALICE, on_disk


def test_files_are_private_and_a_delivered_reply_leaves_no_trace(path):
    with open_store(path) as store:
        store.unsent.add(ALICE, Text("MARKER " * 2000))
        store.database.checkpoint()
        assert b"MARKER" in on_disk(path)
        store.unsent.remove(store.unsent.oldest(ALICE))
        store.database.checkpoint()
        assert b"MARKER" not in on_disk(path)
        assert {stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()} == {0o600}
        assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700


def test_a_folder_that_cannot_be_made_is_a_clear_error(path):
    path.parent.touch()
    with pytest.raises(StoreError, match="cannot be opened"), open_store(path):
        pass
