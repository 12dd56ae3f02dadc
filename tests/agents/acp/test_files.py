"""claw serves these files from outside the sandbox, so it has to apply the policy itself."""

import os
from pathlib import Path

import pytest

from claw.agents.acp import files
from claw.agents.rpc import RpcError
from claw.core.access import SandboxPolicy


@pytest.fixture
def policy(tmp_path):
    for name in ("project/.git", "keys", "outside"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "file").write_text(name)
    project = tmp_path / "project"
    return SandboxPolicy(
        hidden=(tmp_path / "keys",),
        writable=(project,),
        read_only=(project / ".git",),
        absent=(project / ".qwen",),
    )


async def test_what_is_hidden_is_not_read_by_any_name(tmp_path, policy):
    (tmp_path / "project/link").symlink_to(tmp_path / "keys")
    names = ("keys/file", "keys/missing", "project/link/file", "project/../keys/file")
    for path in (*(tmp_path / name for name in names), Path(f"/proc/self/root{tmp_path}/keys/file")):
        for read in (files.read, files.read_attached):
            assert "Permission denied" in (await read(path, policy)).message
    assert await files.read(tmp_path / "outside/file", policy) == "outside"


async def test_only_what_is_writable_is_written(tmp_path, policy):
    before = sorted(tmp_path.rglob("*"))
    for name in ("keys/file", "outside/file", "outside/new/file", "project/.git/file", "project/.qwen/file"):
        assert isinstance(await files.write(tmp_path / name, "x", policy), RpcError)
    assert sorted(tmp_path.rglob("*")) == before
    assert "x" not in [path.read_text() for path in tmp_path.rglob("file")]
    for text in ("a longer text", "short"):
        assert await files.write(tmp_path / "project/new/file", text, policy) is None
        assert (tmp_path / "project/new/file").read_text() == text


@pytest.mark.parametrize("swapped", ["project/sub", "project/sub/file"])
@pytest.mark.parametrize("action", ["read", "write"])
async def test_a_link_that_is_swapped_in_after_the_check_leads_nowhere(
    tmp_path, policy, monkeypatch, swapped, action
):
    path, open_regular = tmp_path / "project/sub/file", files.open_regular
    path.parent.mkdir()
    path.touch()

    def swap_and_open(*arguments):
        (tmp_path / swapped).rename(tmp_path / "project/old")
        (tmp_path / swapped).symlink_to(tmp_path / swapped.replace("project/sub", "keys"))
        return open_regular(*arguments)

    monkeypatch.setattr(files, "open_regular", swap_and_open)
    result = await (files.read(path, policy) if action == "read" else files.write(path, "x", policy))
    assert isinstance(result, RpcError) and path.read_text() == "keys"


async def test_no_process_or_device_is_reached():
    for path in (Path(f"/proc/{os.getppid()}/status"), Path(os.devnull)):
        assert isinstance(await files.read(path), RpcError)
    assert isinstance(await files.write(Path(os.devnull), "x"), RpcError)
