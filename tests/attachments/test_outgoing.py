import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from claw.attachments import outgoing
from claw.attachments.outgoing import StagedCopies
from claw.config.paths import Paths
from claw.core.files import MAX_FILE_BYTES, FileRefused, Refusal
from claw.core.turns import Workspace
from tests.attachments.slow_disk import no_disk_work_on_the_loop


@pytest.fixture
def paths(tmp_path):
    for name in ("work", "extra"):
        (tmp_path / name).mkdir()
    (tmp_path / "secret").write_text("secret")
    return Paths(tmp_path / "node.json")


@pytest.fixture
def workspace(tmp_path, paths):
    return Workspace(tmp_path / "work", extra_folders=(tmp_path / "extra",))


@pytest.fixture
def copies(paths):
    return StagedCopies(paths)


async def refusal(staging):
    with pytest.raises(FileRefused) as caught:
        await staging
    return caught.value.refusal


async def test_copies_are_private_and_apart(workspace, copies):
    source = workspace.extra_folders[0] / "报告 1.txt"
    source.write_text("one")
    first = await copies.add_file(str(source), workspace)
    source.write_text("three")
    second = await copies.add_file("../extra/报告 1.txt\u3000", workspace)
    assert [(f.name, f.size, Path(f.path).read_text()) for f in (first, second)] == [
        (source.name, 3, "one"),
        (source.name, 5, "three"),
    ]
    assert Path(first.path).stat().st_mode & 0o777 == 0o600


async def test_refusals(workspace, copies):
    (workspace.folder / "link").symlink_to("../secret")
    os.mkfifo(workspace.folder / "pipe")
    for name, size in (("empty", 0), ("big", MAX_FILE_BYTES + 1)):
        (workspace.folder / name).touch()
        os.truncate(workspace.folder / name, size)
    expected = {
        **dict.fromkeys(("link", "../secret", "../absent"), Refusal.OUTSIDE),
        **dict.fromkeys(("pipe", "."), Refusal.NOT_A_FILE),
        "absent": Refusal.NO_SUCH_FILE,
        "a\0b": Refusal.NO_SUCH_FILE,
        "empty": Refusal.EMPTY_FILE,
        "big": Refusal.TOO_LARGE,
    }
    assert {path: await refusal(copies.add_file(path, workspace)) for path in expected} == expected


@pytest.mark.parametrize(
    "name",
    [
        "node.json",
        "node-state.db-wal",
        "node.env",
        "node.2026-01-02_03-04-05_6.log",
        "external_coding_tools.json",
    ],
)
async def test_own_files_are_refused_under_any_name(workspace, paths, copies, name):
    paths.config.with_name(name).write_text("token")
    os.link(paths.config.with_name(name), workspace.folder / "chart.txt")
    assert await refusal(copies.add_file("chart.txt", workspace)) == Refusal.OWN_FILE


async def test_a_link_swapped_in_before_the_opening_is_caught(workspace, copies, monkeypatch):
    (workspace.folder / "a").write_text("fine")

    def swap_and_open(path, flags):
        Path(path).unlink()
        Path(path).symlink_to("../secret")
        return os.open(path, flags)

    monkeypatch.setattr(outgoing, "_open_without_waiting", swap_and_open)
    assert await refusal(copies.add_file("a", workspace)) == Refusal.OUTSIDE


@pytest.mark.parametrize("limit", [{"max_bytes": 5}, {"max_files": 1}])
async def test_the_cap_holds_until_leftovers_age(paths, monkeypatch, limit):
    monkeypatch.setattr(outgoing, "LIMITS", replace(outgoing.LIMITS, **limit))
    copies = StagedCopies(paths)
    old = Path((await copies.add_bytes("a.txt", b"1234")).path)
    assert await refusal(copies.add_bytes("b.txt", b"12")) == Refusal.NO_ROOM
    os.utime(old.parent, (0, 0))
    await copies.add_bytes("b.txt", b"12")
    assert not old.parent.exists()


async def test_a_start_deletes_the_copies_that_no_chat_is_owed(paths, copies):
    owed, _ = [await copies.add_bytes("a.txt", b"words") for _ in range(2)]
    with no_disk_work_on_the_loop():
        await copies.delete_all_but([owed])
    assert list(paths.attachments.glob("out/*")) == [Path(owed.path).parent]
