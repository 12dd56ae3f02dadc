from pathlib import Path

from claw.core.files import SavedFile
from claw.core.inbound import Forward
from claw.store import pending_files
from tests.store.rig import ALICE, BOB, prune


def test_the_oldest_pending_files_are_pruned(store, monkeypatch):
    monkeypatch.setattr(pending_files, "MAX_PENDING_FILES", 2)
    for name in "abc":
        store.pending_files.add_refused(ALICE, name)
    prune(store)
    assert store.pending_files.refused(ALICE) == ["b", "c"]


def test_a_photo_keeps_its_converted_copy(store):
    photo = SavedFile("a.heic", Path("/in/1/a.heic"), True, Path("/in/1/a.jpg"))
    store.pending_files.add(ALICE, photo)
    assert store.pending_files.files(ALICE) == [photo]


def test_forwards_wait_in_their_chat_and_project_for_a_week(store, monkeypatch):
    forward, pending = Forward("Carol", "it crashes"), store.pending_files
    pending.add_forward(ALICE, forward, "m1")
    store.chats.move(ALICE, "shop")
    assert pending.forwards(ALICE) == pending.forwards(BOB) == []
    store.chats.move(ALICE, "")
    prune(store)
    assert pending.forwards(ALICE) == [forward]
    monkeypatch.setattr(pending_files, "KEEP_FORWARDS", -1)
    prune(store)
    assert pending.forwards(ALICE) == []
