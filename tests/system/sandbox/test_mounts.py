"""A sandbox that stays while the files around it change, as a live agent's does."""

import pytest

from claw.config.file import replace_file
from claw.system.sandbox import mounts
from tests.system.sandbox.rig import ONLY_HIDING, SECRET, ask, write


@pytest.mark.parametrize("level", ["read", "develop"])
async def test_a_secret_that_is_saved_anew_or_appears_beside_one_stays_hidden(machine, level):
    paths, plain = machine.paths, write(machine.paths.config.with_name("plain"), "plain")
    write(machine.home / ".ssh/old")
    async with machine.open_shell(sandbox := machine.sandbox(level)) as shell:
        await ask(shell, ":")
        replace_file(paths.config, SECRET.encode())
        assert machine.sandbox(level) == sandbox
        new = [write(paths.log), write(machine.home / ".ssh/new")]
        assert await ask(shell, f"cat {paths.config} {new[0]} {new[1]} {plain}") == "plain"


@pytest.mark.parametrize("level", [ONLY_HIDING, "develop"])
@pytest.mark.parametrize("saves", [1, 2])  # the second may get the first inode's number again
async def test_where_saving_loses_a_mask_the_sandbox_is_out_of_date_for_the_next_turn(machine, level, saves):
    machine.configure(hide=(".env",))
    secret = write(machine.project / ".env")
    async with machine.open_shell(sandbox := machine.sandbox(level)) as shell:
        assert await ask(shell, "cat .env") == ""
        secret.write_text(SECRET * 2)
        assert machine.sandbox(level) == sandbox
        for _ in range(saves):
            replace_file(secret, SECRET.encode())
        assert machine.sandbox(level) != sandbox
    assert await machine.readable(secret, level=level) == []


def test_a_new_store_puts_the_sandbox_out_of_date(machine):
    before = machine.sandbox()
    write(machine.home / ".aws/credentials")
    assert machine.sandbox() != before


async def test_a_file_is_hidden_in_a_folder_too_large_to_rebuild(machine, monkeypatch):
    monkeypatch.setattr(mounts, "MAX_REBUILT", 1)
    plain = write(machine.home / "notes")
    assert await machine.readable(write(machine.home / ".netrc"), plain) == [plain]


async def test_links_in_a_rebuilt_folder_still_work_and_it_takes_no_new_file(machine):
    write(machine.home / ".netrc")
    (machine.home / "dangling").symlink_to("nowhere")
    (link := machine.home / "link").symlink_to(write(machine.root / "notes"))
    assert await machine.readable(link) == [link]
    assert await machine.writable(machine.home / "new", link) == []


@pytest.mark.parametrize("level", [ONLY_HIDING, "read", "develop"])
@pytest.mark.parametrize("hide", ["default", "~/.config"])
async def test_an_attachment_is_readable_even_if_it_comes_later(machine, level, hide):
    machine.configure(hide=(hide,))
    async with machine.open_shell(machine.sandbox(level)) as shell:
        await ask(shell, ":")
        photo = write(machine.paths.attachments / "in/1/photo", "photo")
        assert await ask(shell, f"cat {machine.paths.config} {photo}") == "photo"
